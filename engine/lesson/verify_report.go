package lesson

import (
	"fmt"
	"io"
	"strings"

	"blastlab/engine"
)

// Verification is the checks of a course's lessons, gathered.
type Verification struct {
	Format int    `json:"format"`
	Course string `json:"course"`
	// Worst is the worst result among the checks.
	Worst  Soundness `json:"worst"`
	Checks []Check   `json:"checks"`
}

// NewVerification returns one with no checks yet.
func NewVerification(course *Course) *Verification {
	return &Verification{Format: engine.Format, Course: course.Title, Checks: []Check{}}
}

// Add takes in the checks of one lesson.
func (v *Verification) Add(checks []Check) {
	for _, check := range checks {
		v.Worst, v.Checks = max(v.Worst, check.Soundness), append(v.Checks, check)
	}
}

// WriteText writes a line for each step that was run, its notes, and the totals.
func (v *Verification) WriteText(w io.Writer) error {
	var b strings.Builder
	var counts [Unsound + 1]int
	for _, check := range v.Checks {
		if check.Kind != Prediction && !check.Step.Measured() {
			continue
		}
		counts[check.Soundness]++
		fmt.Fprintf(&b, "%-11s %-5s %-10s  %s\n", check.Soundness, check.Step.Position(), check.Kind, check.Step.Title)
		for _, note := range check.Notes {
			fmt.Fprintf(&b, "%17s %s\n", "", note)
		}
	}
	totals := []string{fmt.Sprintf("%d %s", counts[Sound], Sound)}
	for s := Skipped; s <= Unsound; s++ {
		if counts[s] > 0 {
			totals = append(totals, fmt.Sprintf("%d %s", counts[s], s))
		}
	}
	fmt.Fprintf(&b, "\nSteps run: %s.\n", strings.Join(totals, ", "))
	if v.Worst < Unverified && len(v.Checks) > 0 && !v.Checks[0].Step.NoAnswers {
		b.WriteString("Every challenge fails as given and passes with its solution.\n")
	}
	_, err := io.WriteString(w, b.String())
	return err
}
