package labscreen

import (
	"fmt"
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"blastlab/engine/lesson"
	"blastlab/engine/lesson/trial"
	"blastlab/engine/text"
	"blastlab/tui/internal/lessonui"
	"blastlab/tui/internal/ui"
)

const flagsWidth = 28

func (s *Screen) challengeKey(msg tea.KeyMsg) bool {
	p := s.page
	switches := p.step.Challenge.Switches
	switch {
	case switchKey.Is(msg):
		if s.busy() {
			s.stopRun()
		}
		s.lab.Switch(p.step, switches[p.cursor.Index].Flag.ID)
	case goOnKey.Is(msg):
		s.run()
	default:
		return p.cursor.Key(msg, len(switches))
	}
	return true
}

func (s *Screen) viewChallenge(size ui.Size) []string {
	c := s.page.step.Challenge
	left := min(flagsWidth, size.W/2)
	goals := s.goalLines(size.W - left - 4)
	return s.viewAsking(size, max(len(c.Switches), len(goals)), func(size ui.Size) []string {
		right := ui.Size{W: size.W - left, H: size.H}
		panel := ui.Panel{Title: "Goals", Note: s.env.Theme.Paint(ui.Dim, ui.Cut("from "+text.Line(c.Given.Config.Name), right.W-12))}
		return ui.Beside(s.viewSwitches(ui.Size{W: left, H: size.H}), s.env.Theme.Panel(panel, ui.Clip(goals, right.Inner()), right))
	}, s.challengeNote(size.Inner().W))
}

func (s *Screen) viewSwitches(size ui.Size) []string {
	t := s.env.Theme
	p := s.page
	switched := s.work().Switched()
	c := p.step.Challenge
	lines := make([]string, len(c.Switches))
	for i, flag := range c.Switches {
		line := "[ ] " + flag.Flag.ID
		if flag.On(switched) {
			line = "[x] " + flag.Flag.ID
		}
		if slices.Contains(switched, flag.Flag.ID) {
			line = t.Paint(ui.Strong, line+"*")
		}
		lines[i] = "  " + line
		if i == p.cursor.Index {
			lines[i] = t.Highlight("› "+line, size.Inner().W)
		}
	}
	count := ""
	if c.Most > 0 {
		count = fmt.Sprintf("%d of %d changes", len(switched), c.Most)
	}
	if c.TooMany(switched) {
		count = t.Paint(ui.Bad, count)
	}
	shown := p.cursor.Window(lines, p.cursor.Index, size.Inner().H)
	return t.Panel(ui.Panel{Title: "Flags", Note: count, Foot: p.cursor.More(len(lines)), Focused: true}, shown, size)
}

// goalLines lists the goals under what is wanted of them. A result is shown only
// beside the flags that gave it.
func (s *Screen) goalLines(width int) []string {
	t := s.env.Theme
	attempt := s.work().Attempt()
	goals := s.page.step.Challenge.Goals
	var lines []string
	for i, goal := range goals {
		if i == 0 || goal.Want != goals[i-1].Want {
			lines = append(lines, t.Paint(ui.Accent, goal.Verb()+":"))
		}
		look := ui.Look{Symbol: "·", Word: "not run", Tone: ui.Dim}
		if s.busy() {
			look = ui.Pending
		} else if attempt != nil && !attempt.Stale {
			look = lessonui.Look(attempt.Findings[i])
		}
		lines = append(lines, ui.Spread("  "+text.Line(goal.Scenario.Title), ui.Fit(t.Label(look), ui.VerdictWidth), width))
	}
	return lines
}

func (s *Screen) challengeNote(width int) note {
	t, attempt := s.env.Theme, s.work().Attempt()
	flag := s.page.step.Challenge.Switches[s.page.cursor.Index].Flag
	about := lessonui.Prose(t, ui.Plain, "`"+flag.ID+"`  "+flag.Summary, width)
	switch {
	case s.busy():
		return s.runningNote(width)
	case attempt == nil || attempt.Stale:
		return note{title: "Switch flags, then run", lines: about}
	case attempt.Status == lesson.Done:
		lines := s.takeaway(width)
		if len(lines) == 0 {
			lines = t.Para(ui.Good, attempt.Sentence, width)
		}
		return note{title: "✓ Solved", lines: lines}
	case attempt.Status == lesson.Unmeasurable:
		unmeasured := attempt.Findings[slices.IndexFunc(attempt.Findings, func(f trial.Finding) bool { return !f.Measured() })]
		return note{title: "Not measurable here: you can go on", lines: t.Para(ui.Unsure, unmeasured.Reason, width)}
	}
	return note{title: "Try again", lines: append(t.Para(ui.Bad, attempt.Sentence, width), about...)}
}
