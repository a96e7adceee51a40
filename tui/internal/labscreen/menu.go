package labscreen

import (
	"fmt"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"blastlab/engine/lesson"
	"blastlab/tui/internal/kit"
	"blastlab/tui/internal/teachkit"
)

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
		list := kit.Size{W: min(size.W/2, 80), H: min(len(s.lab.Course.Lessons)+2, size.H/2)}
		score := s.env.Theme.Panel(kit.Panel{Title: "Your work so far"}, s.lab.Score(s.lab.Course.Steps()).Lines(), kit.Size{W: list.W, H: size.H - list.H})
		return kit.Beside(append(s.lessonList(list), score...), s.aboutLesson(kit.Size{W: size.W - list.W, H: size.H}, true))
	}
	list := kit.Size{W: size.W, H: min(len(s.lab.Course.Lessons)+2, max(size.H-9, 5))}
	return append(s.lessonList(list), s.aboutLesson(kit.Size{W: size.W, H: size.H - list.H}, false)...)
}

func (s *Screen) lessonList(size kit.Size) []string {
	t, inner := s.env.Theme, size.Inner()
	var rows []string
	for i, l := range s.lab.Course.Lessons {
		score := s.lab.Score(l.Steps)
		count := fmt.Sprintf("%2d of %-2d", score.Done+score.Unmeasurable, score.Steps)
		row := kit.Spread(fmt.Sprintf("%d  %s", l.Number, l.Title), kit.Fit(s.track(l, nil), inner.W/5)+" "+count, inner.W-2)
		if rows = append(rows, "  "+row); i == s.menu.Index {
			rows[i] = t.Highlight("› "+row, inner.W)
		}
	}
	shown := s.menu.Window(rows, s.menu.Index, inner.H)
	return t.Panel(kit.Panel{Title: s.lab.Course.Title, Foot: s.menu.More(len(rows)), Focused: true}, shown, size)
}

func (s *Screen) aboutLesson(size kit.Size, withSteps bool) []string {
	t, l, inner := s.env.Theme, s.selected(), size.Inner()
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
