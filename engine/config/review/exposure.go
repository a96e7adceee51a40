package review

import (
	"slices"
	"strings"

	"blastlab/engine"
)

// withoutExposure returns cfg less one exposure, and whether it has it.
func withoutExposure(cfg engine.Config, id string) (changed engine.Config, exposed bool) {
	_, exposed = cfg.Choice(id)
	return cfg.Without(id), exposed
}

// settingsOf returns the settings of a file that are in force for a flag.
func settingsOf(r engine.Report, id string) []engine.Setting {
	return slices.DeleteFunc(slices.Clone(r.Settings), func(s engine.Setting) bool {
		return s.Flag != id || s.Status != engine.SettingApplied && s.Status != engine.SettingDecoy
	})
}

func spelled(s engine.Setting) string { return strings.TrimSpace(s.Name + " " + s.Value) }
