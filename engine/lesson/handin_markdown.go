package lesson

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"blastlab/engine/text"
)

const handInTime = "2006-01-02 15:04 UTC"

// WriteMarkdown writes the hand-in for a person. Every text stays literal text.
func (h HandIn) WriteMarkdown(w io.Writer) error {
	var b strings.Builder
	fmt.Fprintf(&b, "# Lab hand-in: %s\n\n", text.Markdown(h.Course))
	if h.Student != "" {
		fmt.Fprintf(&b, "- Student: %s\n", text.Markdown(h.Student))
	}
	fmt.Fprintf(&b, "- Written: %s\n- %s\n", h.Written.Format(handInTime), strings.Join(h.Score.Lines(), "\n- "))
	b.WriteString("\n| Lesson | Steps done | Predictions matched | Challenges solved | By hand |\n|---|---|---|---|---|\n")
	for _, l := range h.Lessons {
		fmt.Fprintf(&b, "| %d. %s | %s | %s | %s | %s |\n", l.Number, text.Markdown(l.Title),
			outOf(l.Score.Done, l.Score.Steps), outOf(l.Score.PredictionsRight, l.Score.Predictions),
			outOf(l.Score.Solved, l.Score.Challenges), outOf(l.Score.ByHandDone, l.Score.ByHand))
	}
	for _, lesson := range h.Lessons {
		if !slices.ContainsFunc(lesson.Steps, func(s HandInStep) bool { return s.Status != Untouched || s.Outdated }) {
			continue
		}
		fmt.Fprintf(&b, "\n## %d. %s\n", lesson.Number, text.Markdown(lesson.Title))
		for _, step := range lesson.Steps {
			step.writeMarkdown(&b)
		}
	}
	if len(h.Earlier) > 0 {
		b.WriteString("\n## Work on steps that have changed since\n")
	}
	for _, earlier := range h.Earlier {
		fmt.Fprintf(&b, "\n### %s\n\n", text.Markdown(earlier.Step))
		for _, fact := range earlier.facts() {
			fmt.Fprintf(&b, "- %s\n", text.Markdown(fact))
		}
		writeBlock(&b, "Text", earlier.Text)
		writeBlock(&b, "Commands", strings.Join(earlier.Commands, "\n"))
	}
	if err := h.writeData(&b); err != nil {
		return err
	}
	_, err := io.WriteString(w, b.String())
	return err
}

// writeBlock writes a student's text as indented code, which no text can end.
func writeBlock(b *strings.Builder, label, block string) {
	if block != "" {
		fmt.Fprintf(b, "\n%s:\n\n    %s\n", label, strings.ReplaceAll(text.Block(strings.TrimRight(block, "\n")), "\n", "\n    "))
	}
}

func outOf(part, whole int) string {
	if whole == 0 {
		return "-"
	}
	return fmt.Sprintf("%d of %d", part, whole)
}

func (s HandInStep) writeMarkdown(b *strings.Builder) {
	fmt.Fprintf(b, "\n### %s %s\n\n%s.\n", s.Position, text.Markdown(s.Title), s.summary())
	if s.Ruling != "" {
		fmt.Fprintf(b, "\n%s\n", text.Markdown(s.Ruling))
	}
	writeBlock(b, "Submitted", s.Text)
	writeBlock(b, "Not yet submitted", s.Draft)
	writeBlock(b, "Commands", strings.Join(s.Commands, "\n"))
	if len(s.Answers) > 0 {
		b.WriteString("\n")
	}
	for i, answer := range s.Answers {
		mark := "wrong"
		if answer.Right {
			mark = "right"
		} else if answer.Unmarked {
			mark = "not marked"
		}
		fmt.Fprintf(b, "%d. %s (%s)\n", i+1, text.Markdown(answer.Text), mark)
	}
	if len(s.Rows) > 0 {
		s.writeRows(b)
	}
	if s.Radius != "" {
		fmt.Fprintf(b, "\nBlast radius: %s\n", text.Markdown(s.Radius))
	}
}

func (s HandInStep) summary() string {
	parts := []string{strings.ToUpper(string(s.Kind[:1])) + string(s.Kind[1:]) + ": " + string(s.Status)}
	if s.Outdated {
		parts = append(parts, "the step has changed, and the earlier work is at the end")
	}
	if !s.Time.IsZero() {
		parts = append(parts, s.Time.UTC().Format(handInTime))
	}
	if s.Runs > 1 {
		parts = append(parts, fmt.Sprintf("%d runs", s.Runs))
	}
	if s.SawSolution {
		parts = append(parts, "the solution was shown")
	} else if s.Hints > 0 {
		parts = append(parts, fmt.Sprintf("hints taken: %d", s.Hints))
	}
	return strings.Join(parts, "; ")
}

func (s HandInStep) writeRows(b *strings.Builder) {
	heading := "Predicted"
	if s.Kind != Prediction {
		heading = "Goal"
	}
	fmt.Fprintf(b, "\n| Trial | Setup | %s | Measured | Match |\n|---|---|---|---|---|\n", heading)
	var evidence strings.Builder
	for _, row := range s.Rows {
		measured, match := "not run", "-"
		if found := row.Measured; found != nil {
			measured = found.Word()
			switch {
			case !found.Measured(), row.claim() == "":
			case found.Outcome == row.claim():
				match = "yes"
			default:
				match = "no"
			}
			fmt.Fprintf(&evidence, "- %s (%s)\n", text.Markdown(row.Title), text.Markdown(row.Setup))
			for _, fact := range found.Facts() {
				fmt.Fprintf(&evidence, "  - %s: %s\n", fact.Label, text.Markdown(fact.Text))
			}
		}
		fmt.Fprintf(b, "| %s | %s | %s | %s | %s |\n",
			text.Markdown(row.Title), text.Markdown(row.Setup), text.Markdown(row.claim()), text.Markdown(measured), match)
	}
	if evidence.Len() > 0 {
		b.WriteString("\nEvidence:\n\n" + evidence.String())
	}
}
