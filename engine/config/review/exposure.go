package review

import (
	"slices"
	"strings"

	"blastlab/engine"
	"blastlab/engine/gate"
)

// withoutExposure returns cfg less all that a file has of one exposure, and
// whether it has any. A mount of a part of the home folder counts as mount-home.
func withoutExposure(cfg engine.Config, id string) (changed engine.Config, exposed bool) {
	_, exposed = cfg.Choice(id)
	changed = cfg.Without(id)
	if id != "mount-home" || changed.Import == nil {
		return changed, exposed
	}
	imported := *changed.Import
	imported.Spec = imported.Spec.Clone()
	imported.Spec.Mounts = slices.DeleteFunc(imported.Spec.Mounts, func(m engine.Mount) bool {
		return m.Kind == engine.MountDecoy && gate.Within(engine.DecoyHome, m.Source)
	})
	exposed = exposed || len(imported.Spec.Mounts) < len(changed.Import.Spec.Mounts)
	changed.Import = &imported
	return changed, exposed
}

// settingsOf returns the settings of a file that are in force for a flag.
func settingsOf(r engine.Report, id string) []engine.Setting {
	return slices.DeleteFunc(slices.Clone(r.Settings), func(s engine.Setting) bool {
		return s.Flag != id || s.Status != engine.SettingApplied && s.Status != engine.SettingDecoy
	})
}

func spelled(s engine.Setting) string { return strings.TrimSpace(s.Name + " " + s.Value) }
