package bench

import (
	"cmp"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"blastlab/engine"
	"blastlab/engine/text"
	"blastlab/tui/internal/ui"
)

// row is one scenario as the list shows it.
type row struct {
	scenario engine.Scenario
	result   engine.Result
	measured bool
	// was is the verdict before the last change, if seen is true.
	was  engine.Verdict
	seen bool
}

func (r row) changed() bool { return r.measured && r.seen && r.was != r.result.Verdict }

// flipped reports a change from one measured verdict to another. Other changes
// can come from a busy machine as well as from a flag.
func (r row) flipped() bool { return r.changed() && r.was.Measured() && r.result.Verdict.Measured() }

func (r row) look() ui.Look {
	if !r.measured {
		return ui.Pending
	}
	return ui.LookOf(r.result.Verdict)
}

// rank puts what has just changed first, and then the worst news. A row that is
// being measured again keeps its place, so only a flip moves anything.
func (r row) rank() int {
	order := []engine.Verdict{engine.Breached, engine.Broken, engine.Error, engine.NotMeasured, engine.Blocked, engine.Works}
	switch {
	case r.flipped():
		return slices.Index(order, r.result.Verdict) - 2*len(order)
	case r.changed():
		return slices.Index(order, r.result.Verdict) - len(order)
	case r.measured:
		return slices.Index(order, r.result.Verdict)
	case r.seen:
		return slices.Index(order, r.was)
	default:
		return len(order)
	}
}

// allRows returns a row for each scenario, in the order in which they are listed.
func (s *Screen) allRows() []row {
	rows := make([]row, len(s.shared.Catalogue))
	for i, scenario := range s.shared.Catalogue {
		rows[i].scenario = scenario
		rows[i].result, rows[i].measured = s.run.results[scenario.ID]
		rows[i].was, rows[i].seen = s.run.before[scenario.ID]
	}
	slices.SortStableFunc(rows, func(a, b row) int { return a.rank() - b.rank() })
	return rows
}

// rows returns those that pass the filter, and keeps the cursor on its scenario.
func (s *Screen) rows() []row {
	rows := slices.DeleteFunc(s.allRows(), func(r row) bool {
		return !s.list.filter.Match(r.scenario.ID, r.scenario.Title, r.scenario.Group, r.look().Word)
	})
	s.list.cursor.Index = max(slices.IndexFunc(rows, func(r row) bool { return r.scenario.ID == s.list.chosen }), 0)
	return rows
}

func (s *Screen) selectedRow() (row, bool) {
	if rows := s.rows(); len(rows) > 0 {
		return rows[s.list.cursor.Index], true
	}
	return row{}, false
}

// resultList is the right panel.
type resultList struct {
	cursor ui.Cursor
	filter ui.Filter
	// chosen is the scenario that the user moved to. Empty follows the top row.
	chosen string
}

func (l *resultList) followTop() { l.chosen = "" }

func (l *resultList) key(env *ui.Env, msg tea.KeyMsg, rows []row) bool {
	if !l.cursor.Key(msg, len(rows)) {
		return l.filter.Key(env, msg)
	}
	if len(rows) > 0 {
		l.chosen = rows[l.cursor.Index].scenario.ID
	}
	return true
}

func (s *Screen) resultPanel(size ui.Size) []string {
	t, inner := s.shared.Theme, size.Inner()
	panel := ui.Panel{Title: "Attacks and tasks", Note: s.list.filter.Note(t), Focused: s.onList}
	if s.run.err != nil {
		panel.Title = "Nothing was measured"
		return t.Panel(panel, t.ProblemIn(s.run.err, inner), size)
	}
	if panel.Note == "" {
		panel.Note = s.tally(false)
	}
	if ui.Width(panel.Title+panel.Note)+2 > inner.W {
		panel.Title = "Attacks"
	}
	rows := s.rows()
	if len(rows) == 0 {
		return t.Panel(panel, []string{t.Paint(ui.Dim, "No scenario matches.")}, size)
	}
	verdicts, titles := ui.Width(t.Label(ui.Pending)), 0
	for _, r := range rows {
		verdicts = max(verdicts, ui.Width(r.look().Word)+2)
		titles = max(titles, ui.Width(r.scenario.Title))
	}
	var lines []string
	from, to := s.list.cursor.Range(len(rows), s.list.cursor.Index, inner.H)
	for i := from; i < to; i++ {
		line := ui.Fit(s.verdictOf(rows[i]), verdicts+1) + describe(t, rows[i], titles, inner.W-verdicts-2)
		lines = append(lines, pointed(t, line, i == s.list.cursor.Index, s.onList, inner.W))
	}
	panel.Foot = t.Paint(ui.Dim, s.list.cursor.More(len(rows)))
	return t.Panel(panel, lines, size)
}

func (s *Screen) verdictOf(r row) string {
	look := r.look()
	switch {
	case r.flipped() && look.Tone == ui.Good:
		look.Tone = ui.GoodBadge
	case r.flipped() && look.Tone == ui.Bad:
		look.Tone = ui.BadBadge
	}
	return s.shared.Theme.Label(look)
}

// describe writes a row's title, and then what it was before or, if there is room, what was seen.
func describe(t ui.Theme, r row, titles, width int) string {
	const leastNote = 12
	title := text.Line(r.scenario.Title)
	if r.changed() {
		was := t.Paint(ui.Accent, "← was "+strings.ToLower(ui.LookOf(r.was).Word))
		if ui.Width(title+was) >= width {
			was = t.Paint(ui.Accent, "← new")
		}
		return ui.Fit(t.Paint(ui.Strong, title), min(titles+1, width-ui.Width(was)-1)) + " " + was
	}
	if !r.measured {
		return t.Paint(ui.Dim, title)
	}
	if width < titles+2+leastNote {
		return title
	}
	return ui.Fit(title, titles+2) + t.Paint(ui.Dim, text.Line(cmp.Or(r.result.Brief, r.result.Reason, r.result.Evidence)))
}

func (s *Screen) openEvidence() {
	switch r, found := s.selectedRow(); {
	case s.run.err != nil:
		s.shared.Fail("Nothing was measured", s.run.err)
	case !found:
	case r.measured:
		s.shared.Open(s.shared.Theme.EvidenceDialog(r.scenario, r.result))
	default:
		s.shared.Notify(ui.Plain, r.scenario.Title+" is still being measured.")
	}
}
