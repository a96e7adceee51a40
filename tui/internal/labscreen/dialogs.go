package labscreen

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	"blastlab/engine/lesson"
	"blastlab/tui/internal/kit"
	"blastlab/tui/internal/teachkit"
)

const dialogWidth = 72

func (s *Screen) openHints() {
	t, step := s.env.Theme, s.page.step
	if len(s.work().Hints()) == 0 {
		s.lab.Hint(step)
	}
	if len(s.work().Hints()) == 0 {
		s.env.Notify(kit.Dim, "There is no hint to give here.")
		return
	}
	pager := &kit.Pager{Title: "Hints", Width: dialogWidth, Lines: func(width int) []string {
		var blocks [][]string
		for i, hint := range s.lab.Work(step).Hints() {
			blocks = append(blocks, teachkit.Prose(t, kit.Plain, fmt.Sprintf("`%d of %d.` %s", i+1, len(step.Hints), hint), width))
		}
		return teachkit.Stack(blocks...)
	}}
	var offer func()
	offer = func() {
		work, key := s.lab.Work(step), hintKey.As("another hint")
		left := len(step.Hints) - len(work.Hints())
		if left == 1 && step.Kind == lesson.Puzzle {
			key = hintKey.As("show the solution")
		}
		pager.Actions = nil
		if left > 0 && work.Status() != lesson.Done {
			pager.Actions = []kit.Action{{Key: key, Do: func() bool {
				s.lab.Hint(step)
				s.save()
				offer()
				return false
			}}}
		}
	}
	offer()
	s.env.Open(pager)
}

func (s *Screen) evidence(width int) []string {
	var blocks [][]string
	for _, e := range s.work().Exhibits() {
		blocks = append(blocks, teachkit.Evidence(s.env.Theme, e.Title, e.Setup, e.Found, width))
	}
	return teachkit.Stack(blocks...)
}

func (s *Screen) openEvidence() {
	if s.work().Runs() == 0 {
		s.env.Notify(kit.Dim, "Nothing has been run here, so there is no evidence.")
		return
	}
	lines := s.evidence
	if radius := s.work().Radius(); radius != nil && s.page.picture {
		lines = func(width int) []string { return teachkit.RadiusEvidence(s.env.Theme, radius, width) }
	}
	s.env.Open(&kit.Pager{Title: "Evidence", Lines: lines})
}

func (s *Screen) terms(terms []lesson.Term, width int) []string {
	t := s.env.Theme
	var lines []string
	for _, term := range terms {
		lines = append(lines, t.Paint(kit.Strong, term.Name))
		lines = append(lines, kit.Indent("  ", teachkit.Prose(t, kit.Plain, term.Meaning, width-2))...)
	}
	return lines
}

// openGlossary puts the terms that the step in view uses first.
func (s *Screen) openGlossary() {
	t, all := s.env.Theme, s.lab.Course.Glossary
	if len(all) == 0 {
		s.env.Notify(kit.Dim, "This course has no glossary.")
		return
	}
	s.env.Open(&kit.Pager{Title: "Glossary", Lines: func(width int) []string {
		if s.page == nil || len(s.termsUsed(s.page.step)) == len(all) {
			return s.terms(all, width)
		}
		return teachkit.Stack(s.terms(s.termsUsed(s.page.step), width), []string{t.Paint(kit.Accent, "All terms")}, s.terms(all, width))
	}})
}

// openScore closes a lesson.
func (s *Screen) openScore(l *lesson.Lesson) {
	t := s.env.Theme
	s.env.Open(&kit.Pager{
		Title: "End of lesson: " + l.Title,
		Width: dialogWidth,
		Lines: func(width int) []string {
			lines := kit.Wrap(strings.Join(s.lab.Score(l.Steps).Lines(), "\n"), width)
			return teachkit.Stack(lines, t.Para(kit.Dim, "The hand-in holds your predictions, the results and the evidence, for every lesson so far.", width))
		},
		Actions: []kit.Action{{Key: handInKey.As("write the hand-in"), Do: func() bool { s.Export(); return true }}},
	})
}

func (s *Screen) confirmReset(l *lesson.Lesson) {
	question := fmt.Sprintf("Forget your predictions and results for %q? `blastlab lab reset` does so for every lesson.", l.Title)
	s.env.Open(s.env.Theme.Confirm("Start this lesson again", question, "reset", func() {
		s.stopRun()
		lab := s.lab
		s.env.Start(new(kit.Job), func(_ context.Context, post kit.Post) {
			if _, err := lab.Reset(l); err != nil {
				post(func() { s.env.Fail("Not reset on disk", err) })
				return
			}
			post(func() { s.env.Notify(kit.Good, "The lesson starts afresh.") })
		})
	}))
}

// Export asks where to write the hand-in.
func (s *Screen) Export() {
	if s.lab == nil {
		return
	}
	const hint = "Your predictions, results and evidence, as Markdown, or as JSON if the name ends in .json."
	s.env.AskPath("Write your hand-in", hint, "hand-in.md", func(path string) {
		var file bytes.Buffer
		if err := lesson.NewHandIn(s.lab, "").WriterFor(path)(&file); err != nil {
			s.env.Fail("Not saved", err)
			return
		}
		s.env.Save(path, file.Bytes(), func() { s.env.Notify(kit.Good, "Your hand-in is in "+path) })
	})
}
