// Package compare is the screen that puts profiles, files, providers and saved
// reports side by side, with the differences first.
package compare

import (
	"context"
	"reflect"
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"blastlab/engine"
	"blastlab/engine/experiment"
	"blastlab/tui/internal/desk"
	"blastlab/tui/internal/grid"
	"blastlab/tui/internal/kit"
)

var (
	addKey      = kit.NewKey("a", "add", "add a column: a profile, NAME@provider, a file or a saved report")
	removeKey   = kit.NewKey("d", "remove", "remove the column")
	providerKey = kit.NewKey("p", "provider", "measure the column on another provider")
	evidenceKey = kit.NewKey("enter", "evidence", "show the evidence for the cell")
	againKey    = kit.NewKey("r", "again", "measure again")
)

// Screen is the Compare screen.
type Screen struct {
	desk    *desk.Desk
	job     kit.Job
	columns []*column
	// explanation is nil until experiments have found what lies behind the differences.
	explanation map[string]engine.Attribution
	explaining  kit.Job
	// seeded is true once there have been columns, so that removed ones stay away.
	seeded, inFront bool

	grid   grid.Grid
	filter kit.Filter
	// chosen is the scenario that the user moved to. Empty follows the top row.
	chosen string
}

// New returns the Compare screen. It measures nothing until it is shown.
func New(d *desk.Desk) *Screen {
	s := &Screen{desk: d}
	d.OnChange(func([]engine.Surface) {
		s.job.Cancel()
		for _, c := range s.columns {
			if !c.saved && !reflect.DeepEqual(c.measured, s.subjectOf(c)) {
				c.forget()
				c.asked = false
				s.dropExplanation()
			}
		}
		if s.inFront {
			s.measure()
		}
	})
	return s
}

// Show implements kit.Screen.
func (s *Screen) Show() {
	s.inFront = true
	s.seed()
	if !s.job.Running() {
		s.measure()
	}
}

// Hide implements kit.Hider.
func (s *Screen) Hide() { s.inFront = false }

// measure runs the columns that have no result, one after another. Those on a
// paid provider run only if the user has asked for that very run.
func (s *Screen) measure() {
	d := s.desk
	var pending []*column
	var subjects []subject
	for _, c := range s.columns {
		subject := s.subjectOf(c)
		if !c.done && c.err == nil && subject.provider != "" && (c.asked || !d.Info(subject.provider).Cloud) {
			c.forget()
			s.dropExplanation()
			c.measured = subject
			pending, subjects = append(pending, c), append(subjects, subject)
		}
	}
	catalogue := d.Catalogue
	d.Start(&s.job, func(ctx context.Context, post kit.Post) {
		for i, c := range pending {
			var report engine.Report
			lab, err := d.Backend.Lab(ctx, subjects[i].provider)
			if err == nil {
				report, err = lab.Run(ctx, subjects[i].config, catalogue, experiment.Watch{
					Result: func(_ string, r engine.Result) { post(func() { c.report.Results = append(c.report.Results, r) }) },
				})
			}
			if ctx.Err() != nil {
				return
			}
			post(func() {
				c.report = report
				c.done = err == nil
				c.err = err
			})
		}
		post(s.explain)
	})
}

// Key implements kit.Screen.
func (s *Screen) Key(msg tea.KeyMsg) bool {
	rows := s.rows()
	switch {
	case addKey.Is(msg):
		s.askColumn()
	case desk.PostureKey.Is(msg):
		s.desk.Key(msg)
	case againKey.Is(msg):
		for _, c := range s.columns {
			c.forget()
			c.asked = true
		}
		s.measure()
	case len(s.columns) == 0:
		return false
	case removeKey.Is(msg):
		s.columns = slices.Delete(s.columns, s.grid.Column, s.grid.Column+1)
		s.dropExplanation()
		s.measure()
	case providerKey.Is(msg):
		s.askProvider(s.columns[s.grid.Column])
	case evidenceKey.Is(msg):
		s.openEvidence(rows)
	case s.grid.Key(msg, len(rows), len(s.columns)):
		if len(rows) > 0 {
			s.chosen = rows[s.grid.Row.Index].scenario.ID
		}
	default:
		return s.filter.Key(s.desk.Env, msg)
	}
	return true
}

func (s *Screen) openEvidence(rows []row) {
	c := s.columns[s.grid.Column]
	if c.err != nil {
		s.desk.Fail(s.nameOf(c), c.err)
		return
	}
	if len(rows) == 0 {
		return
	}
	scenario := rows[s.grid.Row.Index].scenario
	if result, measured := c.report.Result(scenario.ID); measured {
		scenario.Title += " · " + s.nameOf(c)
		s.desk.Open(s.desk.Theme.EvidenceDialog(scenario, result))
		return
	}
	s.desk.Notify(kit.Plain, "That cell has not been measured.")
}

// Footer implements kit.Screen.
func (s *Screen) Footer() []kit.Key {
	if len(s.columns) == 0 {
		return []kit.Key{addKey, desk.OpenKey}
	}
	return []kit.Key{addKey, removeKey, providerKey, evidenceKey, desk.OpenKey, kit.Export, kit.Find, againKey, desk.PostureKey}
}

// Help implements kit.Screen.
func (s *Screen) Help() kit.KeyGroup {
	return kit.KeyGroup{Title: "Compare", Keys: []kit.Key{addKey, removeKey, providerKey, evidenceKey, desk.PostureKey, againKey}}
}

// Export offers the finished comparison as a report.
func (s *Screen) Export() {
	if len(s.columns) == 0 || slices.ContainsFunc(s.columns, func(c *column) bool { return !c.done }) {
		s.desk.NothingToExport()
		return
	}
	_, matrix := s.finished()
	s.desk.ExportMatrix("comparison", matrix)
}
