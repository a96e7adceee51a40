package report

import (
	"slices"
	"strings"

	"blastlab/engine"
	"blastlab/engine/internal/action"
)

// settingBehind returns the setting at which to start on a result: the one that
// kept it from being measured, else the one that governs what it touched. If
// there is none, governs is false and it returns the image, where a missing
// flag would go. It is a pointer for a reader, not a measurement.
func settingBehind(r engine.Report, result engine.Result, scenario engine.Scenario) (setting engine.Setting, governs bool) {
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
	specific := len(tests)
	tests = append(tests,
		func(s engine.Setting) bool {
			return s.File == "" && (strings.HasSuffix(strings.ToLower(s.Name), "image") || s.Name == "build")
		},
		func(s engine.Setting) bool { return s.File == "" && s.Line > 0 })
	for n, test := range tests {
		if i := slices.IndexFunc(r.Settings, test); i >= 0 {
			return r.Settings[i], n < specific
		}
	}
	return engine.Setting{}, false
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
