// Package matrix is the screen that shows which flag decides which attack. It
// runs every attack under each flag alone, and under the profile without each
// flag, and fills in as the cells are measured.
package matrix

import (
	"context"
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"blastlab/engine"
	"blastlab/engine/experiment"
	"blastlab/tui/internal/desk"
	"blastlab/tui/internal/grid"
	"blastlab/tui/internal/kit"
)

var (
	viewKey     = kit.NewKey("v tab", "view", "go to the next view: each flag alone, without each flag, in words")
	evidenceKey = kit.NewKey("enter", "evidence", "show the evidence for the cell")
	againKey    = kit.NewKey("r", "again", "measure again")
	stopKey     = kit.NewKey("c", "stop", "stop measuring")
)

// Screen is the Matrix.
type Screen struct {
	desk *desk.Desk
	job  kit.Job
	run  measurement
	// inFront is true between Show and Hide.
	inFront bool

	view   view
	grid   grid.Grid
	filter kit.Filter
}

// measurement is a matrix of the desk's configuration, finished or not.
type measurement struct {
	started, done bool
	matrix        engine.Matrix
	took          time.Duration
	err           error
}

// New returns the Matrix. It measures nothing until it is shown.
func New(d *desk.Desk) *Screen {
	s := &Screen{desk: d}
	d.OnChange(func([]engine.Surface) {
		s.job.Cancel()
		s.run = measurement{}
		if s.inFront {
			s.Show()
		}
	})
	return s
}

// Show implements kit.Screen. A matrix starts dozens of sandboxes, so on a paid
// provider it waits for a key.
func (s *Screen) Show() {
	s.inFront = true
	if !s.run.started && !s.desk.Info(s.desk.Provider).Cloud {
		s.measure()
	}
}

// Hide implements kit.Hider. A matrix in progress carries on.
func (s *Screen) Hide() { s.inFront = false }

func (s *Screen) measure() {
	d := s.desk
	if d.Provider == "" || d.Info(d.Provider).Unconfined {
		return
	}
	s.run = measurement{started: true}
	provider := d.Provider
	config := d.Config
	catalogue := d.Catalogue
	d.Start(&s.job, func(ctx context.Context, post kit.Post) {
		began := time.Now()
		var matrix engine.Matrix
		lab, err := d.Backend.Lab(ctx, provider)
		if err == nil {
			matrix, err = lab.Matrix(ctx, config, catalogue, experiment.Watch{
				Columns: func(columns []engine.Report) {
					columns = slices.Clone(columns)
					post(func() { s.run.addColumns(columns) })
				},
				Result: func(column string, r engine.Result) { post(func() { s.run.addResult(column, r) }) },
			})
		}
		took := time.Since(began)
		post(func() {
			s.run.err = err
			if err == nil {
				s.run.done = true
				s.run.matrix = matrix
				s.run.took = took
			}
		})
	})
}

func (m *measurement) addColumns(columns []engine.Report) {
	for _, column := range columns {
		if _, have := m.matrix.Column(column.ID); !have {
			column.Results = nil
			m.matrix.Columns = append(m.matrix.Columns, column)
		}
	}
}

func (m *measurement) addResult(id string, r engine.Result) {
	for i := range m.matrix.Columns {
		if column := &m.matrix.Columns[i]; column.ID == id {
			column.Results = append(column.Results, r)
		}
	}
}

// Key implements kit.Screen.
func (s *Screen) Key(msg tea.KeyMsg) bool {
	switch {
	case viewKey.Is(msg):
		s.nextView()
	case evidenceKey.Is(msg):
		s.openEvidence()
	case againKey.Is(msg):
		s.measure()
	case stopKey.Is(msg):
		s.job.Cancel()
	default:
		return s.desk.Key(msg) || s.filter.Key(s.desk.Env, msg) || s.grid.Key(msg, len(s.rows()), len(s.columns()))
	}
	return true
}

func (s *Screen) openEvidence() {
	scenario, column, found := s.selected()
	if result, measured := column.Result(scenario.ID); found && measured {
		scenario.Title += " · " + nameOf(column.ID, s.desk.Name())
		s.desk.Open(s.desk.Theme.EvidenceDialog(scenario, result))
	} else if found {
		s.desk.Notify(kit.Plain, "That cell has not been measured.")
	}
}

// Footer implements kit.Screen.
func (s *Screen) Footer() []kit.Key {
	run := againKey
	switch {
	case s.job.Running():
		run = stopKey
	case !s.run.started || s.run.err != nil:
		return []kit.Key{againKey.As("measure"), desk.ProviderKey, desk.ProfileKey, desk.PostureKey}
	}
	return []kit.Key{viewKey, evidenceKey, kit.Find, desk.ProfileKey, run, kit.Export, desk.ProviderKey, desk.PostureKey}
}

// Help implements kit.Screen.
func (s *Screen) Help() kit.KeyGroup {
	return kit.KeyGroup{Title: "Matrix", Keys: []kit.Key{
		viewKey, evidenceKey, desk.ProviderKey, desk.ProfileKey, desk.PostureKey, againKey, stopKey,
	}}
}

// Export offers the finished matrix as a report.
func (s *Screen) Export() {
	if !s.run.done {
		s.desk.NothingToExport()
		return
	}
	s.desk.ExportMatrix("matrix", s.run.matrix)
}
