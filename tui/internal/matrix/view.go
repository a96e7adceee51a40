package matrix

import (
	"fmt"
	"slices"
	"strings"

	"blastlab/engine"
	"blastlab/engine/text"
	"blastlab/tui/internal/grid"
	"blastlab/tui/internal/kit"
)

// View implements kit.Screen.
func (s *Screen) View(size kit.Size) []string {
	t := s.desk.Theme
	status := s.desk.StatusLine(s.status(), size.W)
	size.H--
	if obstacle := s.obstacle(size.Inner().W); obstacle != nil {
		return append(status, t.Panel(kit.Panel{Title: "Which flag stops which attack?"}, obstacle, size)...)
	}
	detail := kit.Size{W: size.W, H: min(size.H/4, 6)}
	if detail.H < 3 {
		detail.H = 0
	}
	size.H -= detail.H
	return slices.Concat(status, s.gridPanel(size), s.detailPanel(detail))
}

// obstacle says why there is no matrix to show, if there is none.
func (s *Screen) obstacle(width int) []string {
	switch info := s.desk.Info(s.desk.Provider); {
	case s.run.err != nil:
		return s.desk.Theme.Problem(s.run.err, width)
	case info.Unconfined:
		return kit.Wrap("Provider "+info.ID+" has no sandbox, so no flag could change anything. Press p to choose another.", width)
	case info.Cloud && !s.run.started:
		return kit.Wrap("A matrix starts several sandboxes for each flag, and "+info.Title+" bills for them. Press r to measure it.", width)
	case len(s.run.matrix.Columns) == 0:
		return kit.Wrap("Each attack is about to run under each flag alone, and under the profile without each flag.", width)
	default:
		return nil
	}
}

func (s *Screen) status() string {
	t := s.desk.Theme
	done, total := 0, 0
	for _, column := range s.run.matrix.Columns {
		if !strings.HasPrefix(column.ID, engine.ColumnPair) {
			done, total = done+len(column.Results), total+len(s.desk.Catalogue)
		}
	}
	switch {
	case s.run.done:
		return fmt.Sprintf("%d cells", done) + t.Paint(kit.Dim, fmt.Sprintf("  %.1fs", s.run.took.Seconds()))
	case total == 0 || s.run.err != nil:
		return ""
	case !s.job.Running():
		return t.Paint(kit.Unsure, fmt.Sprintf("stopped at %d of %d", done, total))
	case done >= total:
		return t.Progress(done, total, 16) + " pairs of flags"
	default:
		return t.Progress(done, total, 16) + fmt.Sprintf(" %d of %d", done, total)
	}
}

func (s *Screen) gridPanel(size kit.Size) []string {
	t, inner := s.desk.Theme, size.Inner()
	rows, columns := s.rows(), s.columns()
	table := grid.Table{
		CellWidth: 3, Centred: true,
		Cell: func(r, c int) string { return s.cell(rows[r].ID, columns[c]) },
		Tail: func(r int) string { return text.Line(s.sentence(rows[r].ID)) },
	}
	for _, row := range rows {
		table.Labels = append(table.Labels, text.Line(row.ID))
	}
	for _, column := range columns {
		table.Heads = append(table.Heads, headOf(column.ID, inner.W < 10*len(columns)+25))
	}
	lines, more := s.grid.View(t, table, inner)
	panel := kit.Panel{Title: views[s.view].title, Note: s.filter.Note(t), Foot: t.Paint(kit.Dim, more), Focused: true}
	if question := views[s.view].question; question != "" {
		panel.Title += ": " + question
	}
	if panel.Note == "" {
		panel.Note = t.Paint(kit.Good, "✓") + " blocked or works " + t.Paint(kit.Bad, "✗") + " not"
	}
	if len(rows) == 0 {
		lines = []string{t.Paint(kit.Dim, "No scenario matches.")}
	}
	return t.Panel(panel, lines, size)
}

// cell is filled where its one flag made a difference, and faint where it made none.
func (s *Screen) cell(scenario string, column engine.Report) string {
	t := s.desk.Theme
	result, measured := column.Result(scenario)
	if !measured {
		if s.run.done {
			return "   "
		}
		return t.Paint(kit.Dim, " "+kit.Pending.Symbol+" ")
	}
	look := kit.LookOf(result.Verdict)
	switch base := s.baseline(scenario, column.ID); {
	case !base.Measured() || !result.Verdict.Measured():
	case base == result.Verdict:
		look.Tone = kit.Dim
	case result.Verdict.Good():
		look.Tone = kit.GoodBadge
	default:
		look.Tone = kit.BadBadge
	}
	return t.Paint(look.Tone, " "+look.Symbol+" ")
}

// sentence waits for the whole matrix: until then, "no flag blocks it" may only
// mean that the right column has not run.
func (s *Screen) sentence(scenario string) string {
	return s.run.matrix.Attribution[scenario].Sentence
}

func (s *Screen) detailPanel(size kit.Size) []string {
	t, inner := s.desk.Theme, size.Inner()
	scenario, column, found := s.selected()
	if !found {
		return t.Panel(kit.Panel{}, nil, size)
	}
	var lines []string
	if s.run.done {
		lines = kit.Clip(t.Para(kit.Strong, s.sentence(scenario.ID), inner.W), kit.Size{W: inner.W, H: max(inner.H-1, 1)})
	}
	if result, measured := column.Result(scenario.ID); measured {
		look := kit.LookOf(result.Verdict)
		verdict := look.Symbol + " " + look.Word
		cell := kit.Wrap(verdict+" "+nameOf(column.ID, s.desk.Name())+": "+result.Evidence, inner.W)
		cell[0] = strings.Replace(cell[0], verdict, t.Label(look), 1)
		lines = append(lines, cell...)
	}
	return t.Panel(kit.Panel{Title: scenario.Title}, kit.Clip(lines, inner), size)
}
