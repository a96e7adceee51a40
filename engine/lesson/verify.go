package lesson

import (
	"context"
	"fmt"
	"slices"

	"blastlab/engine/lesson/trial"
	"blastlab/engine/text"
)

// Soundness is what verifying a step showed. Later values are worse.
type Soundness int

// The degrees of soundness.
const (
	// Sound is a step that works here as its author meant.
	Sound Soundness = iota
	// Skipped is a prediction that this machine cannot measure. Students are let past it.
	Skipped
	// Unexplained is a prediction whose outcome here has no explanation.
	Unexplained
	// Unverified is a challenge that this machine cannot measure, or any step at which the lab failed.
	Unverified
	// Unsound is a challenge that passes as given, or fails with its solution.
	Unsound
)

func (s Soundness) String() string {
	return [...]string{"ok", "skipped", "unexplained", "unverified", "failed"}[s]
}

// MarshalText writes the degree's name.
func (s Soundness) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// Check is the verification of one step.
type Check struct {
	Step      *Step     `json:"-"`
	Key       string    `json:"step"`
	Kind      Kind      `json:"kind"`
	Soundness Soundness `json:"result"`
	// Notes say what is wrong, escaped for a terminal.
	Notes []string `json:"notes,omitempty"`
}

func (c *Check) note(s Soundness, format string, args ...any) {
	c.Soundness = max(c.Soundness, s)
	if note := text.Line(fmt.Sprintf(format, args...)); !slices.Contains(c.Notes, note) {
		c.Notes = append(c.Notes, note)
	}
}

// Verify plays a lesson headless: every prediction, and every challenge both as
// given and with its solution. Steps that share a configuration share a run.
func Verify(ctx context.Context, lesson *Lesson, bench trial.Bench) ([]Check, error) {
	var all trial.Round
	for _, step := range lesson.Steps {
		all.Trials = append(all.Trials, step.Round.Trials...)
		if c := step.Challenge; c != nil {
			for _, switched := range [][]string{nil, c.solution} {
				round, err := c.round(switched)
				if err != nil {
					return nil, err
				}
				all.Trials = append(all.Trials, round.Trials...)
			}
		}
	}
	measured, err := all.Measure(ctx, bench)
	if err != nil {
		return nil, err
	}
	take := func(n int) (taken []trial.Finding) {
		taken, measured.Findings = measured.Findings[:n], measured.Findings[n:]
		return taken
	}
	checks := make([]Check, len(lesson.Steps))
	for i, step := range lesson.Steps {
		checks[i] = Check{Step: step, Key: step.Key(), Kind: step.Kind}
		checks[i].predictions(take(len(step.Round.Trials)))
		if c := step.Challenge; c != nil {
			given := take(len(c.Goals))
			checks[i].challenge(given, take(len(c.Goals)))
		}
	}
	return checks, nil
}

func (c *Check) predictions(findings []trial.Finding) {
	for i, t := range c.Step.Round.Trials {
		switch found := findings[i]; {
		case found.Failed:
			c.note(Unverified, "%s: the lab failed: %s", t.ID, found.Reason)
		case !found.Measured():
			c.note(Skipped, "not measurable here: %s", found.Reason)
		case t.Explanation(found) == "":
			c.note(Unexplained, "%s under %s has no why.%s: %s", t.ID, t.Plan.Where(), found.Outcome, found.Evidence)
		}
	}
}

func (c *Check) challenge(given, solved []trial.Finding) {
	challenge := c.Step.Challenge
	asGiven, withSolution := challenge.Judge(nil, given), challenge.Judge(challenge.solution, solved)
	if asGiven.Status == Done {
		c.note(Unsound, "it passes as given, so there is nothing to solve")
	}
	if withSolution.Status == Started {
		for i, goal := range challenge.Goals {
			if found := solved[i]; found.Measured() && !goal.Met(found) {
				c.note(Unsound, "with its solution, %s is %s: %s", goal.Scenario.ID, found.Outcome, found.Evidence)
			}
		}
	}
	if asGiven.Status == Unmeasurable || withSolution.Status == Unmeasurable {
		for _, found := range slices.Concat(given, solved) {
			if !found.Measured() {
				c.note(Unverified, "not measurable here: %s", found.Reason)
			}
		}
	}
}
