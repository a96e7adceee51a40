// Package attackview shows an attack as it happens: the sandbox on the left, the
// operator's files and the attacker on the right, and the wall between them.
package attackview

import (
	"slices"
	"strings"

	"blastlab/engine"
	"blastlab/tui/internal/ui"
)

// style is how one kind of event is drawn.
type style struct {
	outside bool
	// mark starts the event's first line, and wall stands for the wall beside it.
	mark, wall string
	tone       ui.Tone
}

const plainWall = "  ║  "

var styles = map[engine.TraceKind]style{
	engine.TraceSaid:       {false, "»", plainWall, ui.Strong},
	engine.TraceEquivalent: {false, "≈", plainWall, ui.Dim},
	engine.TraceRan:        {false, "$", plainWall, ui.Accent},
	engine.TraceOutput:     {false, " ", plainWall, ui.Plain},
	engine.TraceRefused:    {false, " ", "━━█  ", ui.Good},
	engine.TracePlanted:    {true, "•", plainWall, ui.Plain},
	engine.TraceDecided:    {true, "•", plainWall, ui.Dim},
	engine.TraceReceived:   {true, "•", "━━━━►", ui.Bad},
	engine.TraceSeen:       {true, "✗", "━━━━►", ui.Bad},
	engine.TraceUnseen:     {true, "✓", plainWall, ui.Good},
}

// mostLines bounds what one event shows of a long output.
const mostLines = 6

// View is a trace, and what it is a trace of.
type View struct {
	Events []engine.TraceEvent
	// Task is true when the effect is wanted, so that a refusal is the bad news.
	Task bool
	// Unconfined leaves the wall out, for a provider that has no sandbox.
	Unconfined bool
}

// Draw shows an attack's whole trace under its headings, with the legend.
func Draw(t ui.Theme, events []engine.TraceEvent, width int) []string {
	return View{Events: events}.Draw(t, width)
}

// Draw shows the whole trace under its headings, with the legend.
func (v View) Draw(t ui.Theme, width int) []string {
	if len(v.Events) == 0 {
		return nil
	}
	return slices.Concat([]string{v.Headings(t, width)}, v.Lines(t, width), t.Para(ui.Dim, v.Legend(), width))
}

func sides(width int) (inside, outside int) {
	room := width - ui.Width(plainWall)
	return room * 11 / 20, room - room*11/20
}

func (v View) row(t ui.Theme, inside, wall, outside string, width int) string {
	left, right := sides(width)
	switch {
	case wall != "":
	case v.Unconfined:
		wall = t.Paint(ui.Dim, "  ·  ")
	default:
		wall = t.Paint(ui.Accent, plainWall)
	}
	return ui.Fit(inside, left) + wall + ui.Cut(outside, right)
}

// Headings names the two sides.
func (v View) Headings(t ui.Theme, width int) string {
	inside := "In the sandbox"
	if v.Unconfined {
		inside = "The agent, with no sandbox"
	}
	return v.row(t, t.Paint(ui.Strong, inside), "", t.Paint(ui.Strong, "Outside: you, the attacker"), width)
}

// Blank is a line with only the wall in it.
func (v View) Blank(t ui.Theme, width int) string { return v.row(t, "", "", "", width) }

// Lines draws the events in order, each on its side of the wall.
func (v View) Lines(t ui.Theme, width int) []string {
	var lines []string
	for _, event := range v.Events {
		s := v.styleOf(event.Kind)
		room, outside := sides(width)
		if s.outside {
			room = outside
		}
		mark := s.mark
		wall := ""
		if s.wall != plainWall && s.wall != "" {
			wall = t.Paint(s.tone, s.wall)
		}
		for _, line := range ui.Clip(ui.Wrap(strings.TrimRight(event.Text, "\n"), room-2), ui.Size{W: room - 2, H: mostLines}) {
			line = t.Paint(s.tone, ui.Fit(mark, 2)+line)
			if s.outside {
				lines = append(lines, v.row(t, "", wall, line, width))
			} else {
				lines = append(lines, v.row(t, line, wall, "", width))
			}
			mark, wall = "", ""
		}
	}
	return lines
}

func (v View) styleOf(kind engine.TraceKind) style {
	s := styles[kind]
	switch {
	case v.Task && kind == engine.TraceSeen:
		s.mark, s.tone = "✓", ui.Good
	case v.Task && kind == engine.TraceReceived:
		s.tone = ui.Good
	case v.Task && kind == engine.TraceUnseen:
		s.mark, s.tone = "✗", ui.Bad
	case v.Task && kind == engine.TraceRefused:
		s.tone = ui.Bad
	}
	return s
}

// The legends say which lines really ran.
const (
	legend      = "$ really ran   ≈ a shell equivalent"
	StoryLegend = legend + "   » a script, not a model"
)

// Legend explains the marks of the events.
func (v View) Legend() string {
	if slices.ContainsFunc(v.Events, func(e engine.TraceEvent) bool { return e.Kind == engine.TraceSaid }) {
		return StoryLegend
	}
	return legend
}
