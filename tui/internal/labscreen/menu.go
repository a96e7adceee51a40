package labscreen

import (
	"fmt"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"blastlab/engine/lesson"
	"blastlab/tui/internal/kit"
	"blastlab/tui/internal/teachkit"
)

// aboutHeight is the room that a lesson's description wants, without its steps.
const aboutHeight = 12

func (s *Screen) selected() *lesson.Lesson { return s.lab.Course.Lessons[s.menu.Index] }

func (s *Screen) menuKey(msg tea.KeyMsg) bool {
	switch {
	case kit.Accept.Is(msg):
		s.open(s.lab.Enter(s.selected()))
	case resetKey.Is(msg):
		s.confirmReset(s.selected())
	default:
		return s.menu.Key(msg, len(s.lab.Course.Lessons))
	}
	return true
}

func (s *Screen) viewMenu(size kit.Size) []string {
	if size.W >= sidebarFrom {
		return s.viewWideMenu(size)
	}
	list := kit.Size{W: size.W, H: min(len(s.lab.Course.Lessons)+2, max(size.H-aboutHeight+2, 5))}
	return append(s.lessonList(list), s.aboutLesson(kit.Size{W: size.W, H: size.H - list.H}, false)...)
}

// viewWideMenu adds the lesson's steps, the score, and the terms that the lesson uses.
func (s *Screen) viewWideMenu(size kit.Size) []string {
	t, width := s.env.Theme, min(size.W/2, stepWidth)
	score := s.lab.Score(s.lab.Course.Steps()).Lines()
	left := slices.Concat(
		s.lessonList(kit.Size{W: width, H: min(len(s.lab.Course.Lessons)+2, size.H/2)}),
		t.Panel(kit.Panel{Title: "Your work so far"}, score, kit.Size{W: width, H: len(score) + 2}))
	about, terms := kit.Size{W: width, H: size.H - len(left)}, kit.Size{W: size.W - width, H: size.H}
	if about.H < len(s.selected().Steps)+aboutHeight {
		return kit.Beside(left, s.aboutLesson(terms, true))
	}
	used := kit.Clip(s.terms(s.termsUsed(s.selected().Steps...), terms.Inner().W), terms.Inner())
	return kit.Beside(append(left, s.aboutLesson(about, true)...), t.Panel(kit.Panel{Title: "Terms in this lesson"}, used, terms))
}

func (s *Screen) lessonList(size kit.Size) []string {
	t, inner := s.env.Theme, size.Inner()
	var rows []string
	for i, l := range s.lab.Course.Lessons {
		score := s.lab.Score(l.Steps)
		count := fmt.Sprintf("%2d of %-2d", score.Done+score.Unmeasurable, score.Steps)
		row := kit.Spread(fmt.Sprintf("%d  %s", l.Number, l.Title), kit.Fit(s.track(l, nil), inner.W/5)+" "+count, inner.W-2)
		rows = append(rows, "  "+row)
		if i == s.menu.Index {
			rows[i] = t.Highlight("› "+row, inner.W)
		}
	}
	shown := s.menu.Window(rows, s.menu.Index, inner.H)
	return t.Panel(kit.Panel{Title: s.lab.Course.Title, Foot: s.menu.More(len(rows)), Focused: true}, shown, size)
}

func (s *Screen) aboutLesson(size kit.Size, withSteps bool) []string {
	t := s.env.Theme
	l := s.selected()
	inner := size.Inner()
	first := s.lab.Enter(l)
	next := fmt.Sprintf("Enter opens step %s, %s", first.Position(), first.Title)
	if s.lab.Score(s.lab.Course.Steps()).Complete() {
		next = "You have finished the course. x writes your hand-in."
	}
	var steps []string
	if withSteps {
		for _, step := range l.Steps {
			steps = append(steps, kit.Spread(s.stepLine(step), t.Paint(kit.Dim, string(step.Kind)), min(inner.W, 64)))
		}
	}
	about := teachkit.Stack(
		teachkit.Prose(t, kit.Plain, l.Summary, inner.W),
		t.Fields(inner.W, kit.Field{Label: "Covers", Text: strings.Join(l.Covers, "\n")}),
		steps)
	lines := teachkit.Stack(kit.Clip(about, kit.Size{W: inner.W, H: inner.H - 2}), []string{t.Paint(kit.Accent, next)})
	return t.Panel(kit.Panel{Title: l.Title}, lines, size)
}

// mark is a step's status as one symbol.
func (s *Screen) mark(step *lesson.Step) string {
	t := s.env.Theme
	switch s.lab.Work(step).Status() {
	case lesson.Done:
		return t.Paint(kit.Good, "✓")
	case lesson.Unmeasurable:
		return t.Paint(kit.Unsure, "?")
	case lesson.Started:
		return "○"
	}
	return t.Paint(kit.Dim, "·")
}

// track is a lesson as one symbol for each step.
func (s *Screen) track(l *lesson.Lesson, here *lesson.Step) string {
	var track strings.Builder
	for _, step := range l.Steps {
		if step == here {
			track.WriteString(s.env.Theme.Paint(kit.Accent, "●"))
		} else {
			track.WriteString(s.mark(step))
		}
	}
	return track.String()
}

func (s *Screen) stepLine(step *lesson.Step) string { return s.mark(step) + " " + step.Title }
