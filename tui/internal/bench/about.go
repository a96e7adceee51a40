package bench

import (
	"fmt"
	"slices"
	"strings"

	"blastlab/engine"
	"blastlab/engine/text"
	"blastlab/tui/internal/desk"
	"blastlab/tui/internal/kit"
)

var statusLooks = map[engine.SettingStatus]kit.Look{
	engine.SettingApplied:     {Symbol: "✓", Word: "applied", Tone: kit.Good},
	engine.SettingDecoy:       {Symbol: "•", Word: "decoy", Tone: kit.Accent},
	engine.SettingIrrelevant:  {Symbol: "–", Word: "irrelevant", Tone: kit.Dim},
	engine.SettingNotMeasured: {Symbol: "?", Word: "not measured", Tone: kit.Unsure},
}

// OpenAbout shows what became of each setting, and what the run was measured on.
func (s *Screen) OpenAbout() {
	s.desk.Open(&kit.Pager{Title: "About " + s.desk.Name(), Width: 130, Lines: func(width int) []string {
		return slices.Concat(s.settings(width), s.circumstances(width))
	}})
}

func (s *Screen) settings(width int) []string {
	t, imported := s.desk.Theme, s.desk.Config.Import
	if imported == nil {
		return nil
	}
	lines := kit.Wrap(fmt.Sprintf("Read as %s. Nothing in it is run, and its mounts and secrets are replaced by decoys.", imported.Kind), width)
	for _, warning := range imported.Warnings {
		lines = append(lines, t.Para(kit.Unsure, "Warning: "+warning, width)...)
	}
	lines = append(lines, "")
	const margin = kit.VerdictWidth + 2
	for _, setting := range imported.Settings {
		look := statusLooks[setting.Status]
		if setting.Finding {
			look = kit.Look{Symbol: "!", Word: "FINDING", Tone: kit.Bad}
		}
		name := strings.TrimSpace(setting.Name + " " + setting.Value)
		if setting.Line > 0 {
			name += fmt.Sprintf("  (line %d)", setting.Line)
		}
		entry := kit.Wrap(name, width-margin)
		if setting.Note != "" {
			entry = append(entry, t.Para(kit.Dim, setting.Note, width-margin)...)
		}
		lines = append(lines, kit.Beside([]string{kit.Fit(t.Label(look), margin)}, entry)...)
	}
	return append(lines, "")
}

func (s *Screen) circumstances(width int) []string {
	d, report := s.desk, s.run.report
	var gaps, edits []string
	for _, gap := range report.Unapplied {
		gaps = append(gaps, gap.Setting+": "+gap.Reason)
	}
	for _, flag := range engine.Flags() {
		if choice, on := d.Config.Choice(flag.ID); d.Edited(flag.ID) && on {
			edits = append(edits, "with "+choice.String())
		} else if d.Edited(flag.ID) {
			edits = append(edits, "without "+flag.ID)
		}
	}
	return d.Theme.Fields(width,
		kit.Field{Label: "Profile", Text: d.Config.Summary},
		kit.Field{Label: "Edited", Text: text.List(edits, "and")},
		kit.Field{Label: "Provider", Text: d.Info(d.Provider).Summary},
		kit.Field{Label: "Picked", Text: d.Why},
		kit.Field{Label: "Machine", Text: desk.Machine(report.Environment)},
		kit.Field{Label: "Radius", Text: report.Radius, Tone: kit.Strong},
		kit.Field{Label: "Not applied", Text: strings.Join(gaps, "\n"), Tone: kit.Unsure},
		kit.Field{Label: "Notes", Text: strings.Join(slices.Concat(report.Notes, report.Environment.Notes), "\n")})
}
