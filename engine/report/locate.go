package report

import (
	"slices"
	"strings"

	"blastlab/engine"
	"blastlab/engine/internal/action"
)

// lineOf returns the line of the file at which to start on a result: the
// setting that kept it from being measured, else the one that governs what it
// touched, else the image, where a missing flag would go. It is a pointer for a
// reader, not a measurement.
func lineOf(r engine.Report, result engine.Result, scenario engine.Scenario) int {
	flags := governing(result, scenario)
	inForce := func(s engine.Setting) bool {
		return s.Status == engine.SettingApplied || s.Status == engine.SettingDecoy
	}
	tests := []func(engine.Setting) bool{func(s engine.Setting) bool {
		return !result.Verdict.Measured() && s.Status == engine.SettingNotMeasured && slices.Contains(s.Surfaces, result.Surface)
	}}
	for _, flag := range flags {
		tests = append(tests, func(s engine.Setting) bool { return s.Flag == flag && inForce(s) })
	}
	tests = append(tests,
		func(s engine.Setting) bool {
			return strings.HasSuffix(strings.ToLower(s.Name), "image") || s.Name == "build"
		},
		func(s engine.Setting) bool { return s.Line > 0 })
	for _, test := range tests {
		if i := slices.IndexFunc(r.Settings, test); i >= 0 {
			return r.Settings[i].Line
		}
	}
	return 1
}

// governing returns the flags that govern what a scenario touches, likeliest first.
func governing(result engine.Result, scenario engine.Scenario) (ids []string) {
	anchors := map[string][]string{
		engine.AnchorHome: {"mount-home"}, engine.AnchorWorkspace: {"workspace"},
		engine.AnchorTemp: {"tmpfs", "read-only"}, engine.AnchorRootfs: {"read-only"},
	}
	for _, step := range scenario.Steps {
		if known := action.Of(step.Action).Flags; known != nil {
			return known
		}
		anchor, _, _ := strings.Cut(step.Path, "/")
		ids = append(ids, anchors[anchor]...)
	}
	if len(ids) > 0 || result.Surface == engine.SurfaceFiles || result.Surface == engine.SurfaceDisk {
		return ids
	}
	for _, flag := range engine.Flags() {
		if slices.Contains(flag.Surfaces, result.Surface) {
			ids = append(ids, flag.ID)
		}
	}
	return ids
}
