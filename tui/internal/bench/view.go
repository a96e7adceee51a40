package bench

import (
	"fmt"
	"slices"
	"strings"

	"blastlab/engine"
	"blastlab/engine/text"
	"blastlab/tui/internal/ui"
)

// layout is the size of each part of the Bench. A part with no height is left out.
type layout struct {
	flags, results, detail, radius ui.Size
	// These make a third column, on a large terminal.
	picture, evidence, command ui.Size
}

func layOut(size ui.Size) layout {
	var l layout
	width, height := size.W, size.H-1
	l.radius = ui.Size{W: size.W - 2, H: min(max(height/7, 1), 3)}
	if size.W >= 160 {
		l.radius.H = min(l.radius.H, 2)
	}
	height -= l.radius.H
	if size.W >= 160 && height >= 30 {
		third := min(size.W*2/5, 96)
		l.picture = ui.Size{W: third, H: min(height/2, 23)}
		if height >= 42 {
			l.command = ui.Size{W: third, H: 9}
		}
		l.evidence = ui.Size{W: third, H: height - l.picture.H - l.command.H}
		width -= third
	}
	if height >= 12 {
		l.detail = ui.Size{W: width, H: min(height/4+1, 5)}
	}
	height -= l.detail.H
	l.flags = ui.Size{W: min(max(width*36/100, 20), 36), H: height}
	l.results = ui.Size{W: width - l.flags.W, H: height}
	return l
}

// View implements ui.Screen.
func (s *Screen) View(size ui.Size) []string {
	l := layOut(size)
	body := slices.Concat(ui.Beside(s.flagPanel(l.flags), s.resultPanel(l.results)), s.detailPanel(l.detail, l.evidence.H > 0))
	if l.picture.H > 0 {
		body = ui.Beside(body, slices.Concat(s.picturePanel(l.picture, false), s.evidencePanel(l.evidence), s.commandPanel(l.command)))
	}
	return slices.Concat(s.shared.StatusLine(s.status(), size.W), body, ui.Indent(" ", s.radius(l.radius)))
}

func (s *Screen) status() string {
	t := s.shared.Theme
	switch {
	case s.shared.Provider == "":
		return t.Paint(ui.Dim, "looking for a sandbox provider")
	case s.run.err != nil:
		return t.Paint(ui.Bad, "not measured")
	case s.run.done:
		return s.tally(true) + t.Paint(ui.Dim, fmt.Sprintf("  %.1fs", s.run.took.Seconds()))
	default:
		done, total := len(s.run.results), len(s.shared.Catalogue)
		return t.Progress(done, total, 16) + fmt.Sprintf(" %2d of %d", done, total)
	}
}

// tally counts either the attacks that have a verdict, or all else that is worth knowing.
func (s *Screen) tally(decided bool) string {
	return s.shared.Theme.Tally(slices.DeleteFunc(s.measured(), func(r engine.Result) bool {
		return decided != (r.Verdict == engine.Breached || r.Verdict == engine.Blocked)
	}))
}

// radius waits for the whole run: a sentence built from part of it would understate.
func (s *Screen) radius(size ui.Size) []string {
	const label = "Blast radius:"
	t := s.shared.Theme
	sentence := "…"
	switch {
	case s.run.done:
		sentence = s.run.report.Radius
	case s.run.err != nil:
		sentence = "unknown."
	}
	lines := ui.Clip(ui.Wrap(label+" "+sentence, size.W), size)
	if rest, whole := strings.CutPrefix(lines[0], label); whole {
		lines[0] = t.Paint(ui.Strong, label) + rest
	}
	return lines
}

// detailPanel is about what the cursor is on: a flag, or an attack unless a
// third column shows that.
func (s *Screen) detailPanel(size ui.Size, flagOnly bool) []string {
	if size.H == 0 {
		return nil
	}
	t, inner := s.shared.Theme, size.Inner()
	if s.welcome.showing {
		return s.welcome.panel(t, size)
	}
	if !s.onList || flagOnly {
		flag, found := s.flags.selected()
		if !found {
			return t.Panel(ui.Panel{}, nil, size)
		}
		lines := ui.Wrap(flag.Summary, inner.W)
		if reason := s.unapplied(flag); reason != "" {
			lines = append(lines, t.Para(ui.Unsure, reason, inner.W)...)
		} else if flag.ID == s.touched {
			lines = append(ui.Clip(lines, ui.Size{W: inner.W, H: max(inner.H-2, 1)}), s.effect(inner.W)...)
		}
		return t.Panel(ui.Panel{Title: flag.Label}, ui.Clip(lines, inner), size)
	}
	r, _ := s.selectedRow()
	lines := t.Glance(r.scenario, r.result, inner.W)
	if len(lines) > inner.H {
		// What was seen matters more than what was tried, which the title tells.
		r.scenario.Tried = ui.Cut(text.Line(r.scenario.Tried), inner.W-8)
		lines = t.Glance(r.scenario, r.result, inner.W)
	}
	return t.Panel(ui.Panel{Title: r.scenario.Title, Note: t.Paint(ui.Dim, text.Line(r.scenario.ID))}, ui.Clip(lines, inner), size)
}

// effect says what has changed since the flag under the cursor was touched.
func (s *Screen) effect(width int) []string {
	t, rows := s.shared.Theme, s.allRows()
	allSeen := !slices.ContainsFunc(rows, func(r row) bool { return !r.seen })
	anyFlipped := slices.ContainsFunc(rows, row.flipped)
	changed := slices.DeleteFunc(rows, func(r row) bool { return !r.changed() || anyFlipped && !r.flipped() })
	switch {
	case len(changed) == 1:
		r := changed[0]
		head := t.Paint(r.look().Tone, r.look().Symbol+" "+text.Line(r.scenario.Title)+": "+r.look().Word)
		return append([]string{head}, ui.Indent("  ", ui.Wrap(r.result.Evidence, width-2))...)
	case len(changed) > 1:
		var each []string
		for _, r := range changed {
			each = append(each, r.look().Symbol+" "+r.scenario.Title)
		}
		return t.Para(ui.Strong, fmt.Sprintf("%d changed: %s", len(changed), strings.Join(each, "  ")), width)
	case s.run.done && allSeen:
		return t.Para(ui.Unsure, "No verdict changed. Another flag may cover for this one, or it may stop nothing: the Matrix (2) tells which.", width)
	default:
		return nil
	}
}

func (s *Screen) evidencePanel(size ui.Size) []string {
	t, inner := s.shared.Theme, size.Inner()
	r, _ := s.selectedRow()
	lines := t.Fields(inner.W, ui.Field{Label: "Why", Text: r.scenario.Why}, ui.Field{Label: "Tried", Text: r.scenario.Tried})
	if r.measured {
		lines = t.Evidence(r.scenario, r.result, inner.W)
	}
	panel := ui.Panel{Title: r.scenario.Title, Note: t.Paint(ui.Dim, text.Line(r.scenario.ID))}
	if len(lines) > inner.H {
		panel.Foot = t.Hints(evidenceKey.As("shows all"))
	}
	return t.Panel(panel, lines, size)
}
