// Package labscreen is the Lab screen: a list of lessons, and one step at a time.
// All that it knows of a student's work it asks of package lesson.
package labscreen

import (
	"cmp"
	"context"
	"errors"
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"blastlab/assets/lessons"
	"blastlab/engine/experiment"
	"blastlab/engine/lesson"
	"blastlab/engine/lesson/trial"
	"blastlab/tui/internal/ui"
)

// Options say what to teach, and on what.
type Options struct {
	Workbench *experiment.Workbench
	// Provider returns the id of the sandbox to measure, or "" for the workbench's pick.
	Provider func() string
	// Course is nil for the built-in one.
	Course *lesson.Course
	// Lesson, one of Course's, is opened at once.
	Lesson *lesson.Lesson
}

// Screen is the Lab screen.
type Screen struct {
	env     *ui.Env
	options Options
	// bench returns what the next run is measured on.
	bench func() trial.Bench

	// lab is nil until the course and the progress have been read.
	lab     *lesson.Lab
	problem error

	menu ui.Cursor
	// page is nil in the list of lessons.
	page *page

	loading, saving, measuring ui.Job
	// running is the step that is being measured.
	running *lesson.Step
}

// New returns the screen. It reads nothing until it is shown.
func New(env *ui.Env, o Options) *Screen {
	return &Screen{env: env, options: o, bench: func() trial.Bench { return trial.NewBench(o.Workbench, o.Provider()) }}
}

// Show implements ui.Screen.
func (s *Screen) Show() {
	if s.lab != nil || s.loading.Running() {
		return
	}
	o := s.options
	s.env.Start(&s.loading, func(_ context.Context, post ui.Post) {
		course, err := o.Course, error(nil)
		if course == nil {
			course, err = lesson.Load(lessons.Course(), "lessons", o.Workbench)
		}
		if err != nil {
			post(func() { s.problem = err })
			return
		}
		lab := &lesson.Lab{Course: course, Progress: lesson.OpenProgress(lesson.ProgressPath(course))}
		post(func() { s.begin(lab) })
	})
}

func (s *Screen) begin(lab *lesson.Lab) {
	s.lab, s.problem = lab, nil
	if s.options.Lesson != nil {
		s.open(lab.Enter(s.options.Lesson))
	} else if at := lab.Resume(); at != nil {
		s.menu.Index = at.Lesson.Number - 1
	}
	s.tellNotices()
}

// Key implements ui.Screen.
func (s *Screen) Key(msg tea.KeyMsg) bool {
	switch {
	case s.lab == nil:
		return false
	case glossaryKey.Is(msg):
		s.openGlossary()
		return true
	}
	var used bool
	if s.page == nil {
		used = s.menuKey(msg)
	} else {
		used = s.stepKey(msg)
	}
	if used {
		s.save()
	}
	return used
}

// Footer implements ui.Screen.
func (s *Screen) Footer() []ui.Key {
	switch {
	case s.lab == nil:
		return nil
	case s.page == nil:
		return []ui.Key{ui.Arrows, ui.Accept.As("open"), glossaryKey, handInKey, resetKey}
	}
	return s.stepFooter()
}

// open shows a step or, given nil, the list of lessons.
func (s *Screen) open(step *lesson.Step) {
	s.page = nil
	if step == nil {
		return
	}
	s.page, s.menu.Index = &page{step: step}, step.Lesson.Number-1
	s.lab.Visit(step)
	work := s.lab.Work(step)
	if answers := work.Answers(); len(answers) > 0 {
		s.page.cursor.Index = answers[len(answers)-1]
	} else {
		s.page.cursor.Index = max(work.Unguessed(), 0)
	}
	if work.Outdated {
		s.env.Notify(ui.Unsure, "This step has been edited since you worked on it, so it starts afresh.")
	}
}

func (s *Screen) save() {
	progress := s.lab.Progress
	s.env.Start(&s.saving, func(_ context.Context, post ui.Post) {
		_ = progress.Save() // A failure becomes a notice.
		post(s.tellNotices)
	})
}

func (s *Screen) tellNotices() {
	for _, notice := range s.lab.Progress.Notices() {
		s.env.Open(&ui.Pager{Title: "Your progress", Width: dialogWidth, Lines: func(width int) []string { return ui.Wrap(notice, width) }})
	}
}

// run measures the step in view. It goes on if the student turns the page.
func (s *Screen) run() {
	step, lab := s.page.step, *s.lab
	lab.Bench, s.running = s.bench(), step
	s.env.Start(&s.measuring, func(ctx context.Context, post ui.Post) {
		err := lab.Run(ctx, step)
		_ = lab.Progress.Save() // Here, so that quitting now loses nothing.
		post(func() {
			s.running = nil
			s.tellNotices()
			if err != nil && !errors.Is(err, context.Canceled) {
				s.env.Fail("The step did not run", err)
			} else if s.page != nil && s.page.step == step {
				s.page.story = ui.Scroll{}
			}
		})
	})
}

func (s *Screen) stopRun() {
	s.measuring.Cancel()
	s.running = nil
}

// provider names what the findings were measured on.
func provider(exhibits []lesson.Exhibit) string {
	name := ""
	for _, exhibit := range exhibits {
		name = cmp.Or(name, exhibit.Found.Provider)
	}
	if slices.ContainsFunc(exhibits, func(e lesson.Exhibit) bool { return e.Found.Provider != "" && e.Found.Provider != name }) {
		return ""
	}
	return name
}
