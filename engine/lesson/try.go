package lesson

import (
	"context"
	"errors"
	"fmt"

	"blastlab/engine"
	"blastlab/engine/lesson/trial"
	"blastlab/engine/text"
)

// Submission is a student's answer to a step that is judged by measuring it.
// Only the field of the step's kind counts.
type Submission struct {
	// Switched holds the ids of a challenge's flipped flags.
	Switched []string
	// Text is the file of a write or an operate step.
	Text string
	// Commands are those of an attack.
	Commands []string
	// SkipDefence leaves out an attack's second run, which shows the defence and decides no mark.
	SkipDefence bool
}

// Target is one thing that a submission must bring about.
type Target struct {
	// ID is that of a scenario or of a lifecycle goal.
	ID, Title string
	// Verb says what to do with it, and Want is the outcome that does so.
	Verb, Want string
}

// Measured reports whether the step is passed by a submission that is measured to work.
func (s *Step) Measured() bool { return s.Challenge != nil || s.assignment != nil || s.attack != nil }

// ByHand reports whether the student types something of their own in the step.
func (s *Step) ByHand() bool { return s.Kind == Attacking || s.Edited() }

// Edited reports whether the student's answer is a text, which [Lab.Draft] takes.
func (s *Step) Edited() bool { return s.assignment != nil || s.Kind == Explaining }

// FileName names the text of an Edited step.
func (s *Step) FileName() string {
	if s.assignment == nil {
		return "answer.txt"
	}
	return s.assignment.fileName()
}

// HasSolution reports whether the step's last hint is a solution.
func (s *Step) HasSolution() bool { return s.solution != nil }

// Targets lists what a Measured step asks for. An attempt has a finding for each.
func (s *Step) Targets() []Target {
	var targets []Target
	var goals []Goal
	switch {
	case s.attack != nil:
		return []Target{
			{ID: "attack", Title: s.attack.theft.String(), Verb: "attack", Want: engine.Breached.String()},
			{ID: "defence", Title: "The same commands " + s.attack.describeDefence(), Verb: "then the lab tries"},
		}
	case s.Challenge != nil:
		goals = s.Challenge.Goals
	case s.assignment != nil:
		goals = s.assignment.goals
		for _, goal := range s.assignment.lifecycle {
			targets = append(targets, Target{ID: string(goal.Aim), Title: goal.Title(), Verb: "reach", Want: engine.Works.String()})
		}
	}
	for _, goal := range goals {
		targets = append(targets, Target{ID: goal.Scenario.ID, Title: goal.Scenario.Title, Verb: goal.Verb(), Want: goal.Want.String()})
	}
	return targets
}

// Try measures a submission to a Measured step, and records nothing. Besides the
// context's, an error says what is wrong with the submission.
func (s *Step) Try(ctx context.Context, bench trial.Bench, given Submission) (Attempt, error) {
	var r record
	var findings []trial.Finding
	var err error
	switch {
	case s.assignment != nil:
		findings, r.Unmet, err = s.assignment.measure(ctx, bench, given.Text)
	case s.attack != nil:
		findings, err = s.attack.measure(ctx, trial.HandsOn(bench), given)
	case s.Challenge != nil:
		r.Attempted = s.Challenge.inOrder(given.Switched)
		findings, err = s.Challenge.measure(ctx, bench, r.Attempted)
	default:
		err = errors.New("this step is not judged by a measurement")
	}
	if err != nil {
		return Attempt{}, err
	}
	r.Measured = &trial.Measurement{Findings: findings}
	return Attempt{Ruling: s.judge(r), Switched: r.Attempted, Findings: findings}, nil
}

// Prepare measures what most students will ask for, so that a shared bench has it ready: the
// predictions, and the solution of a challenge or a write step. It fails only if ctx ends.
func (s *Step) Prepare(ctx context.Context, bench trial.Bench) error {
	_, _ = s.Round.Measure(ctx, bench)
	if s.HasSolution() && (s.Kind == Puzzle || s.Kind == Writing) {
		_, _ = s.Try(ctx, bench, *s.solution)
	}
	return ctx.Err()
}

// judge rules on a record that has a measurement.
func (s *Step) judge(r record) Ruling {
	findings := r.Measured.Findings
	switch {
	case s.Challenge != nil:
		return s.Challenge.Judge(r.Attempted, findings)
	case s.attack != nil:
		return judgeAttack(findings[0], findings[1])
	}
	var missed, unmeasured []string
	for i, target := range s.Targets() {
		if !findings[i].Measured() {
			unmeasured = append(unmeasured, target.Title)
		} else if findings[i].Outcome != target.Want {
			missed = append(missed, fmt.Sprintf("%s (%s)", target.Title, findings[i].Outcome))
		}
	}
	switch {
	case r.Unmet != "" && len(missed) > 0:
		return Ruling{Started, text.Line("Not yet: " + r.Unmet + ". Also missed: " + text.List(missed, "and") + ".")}
	case r.Unmet != "":
		return Ruling{Started, text.Line("Not yet: " + r.Unmet + ".")}
	case len(missed) > 0:
		return Ruling{Started, text.Line("Not yet: " + text.List(missed, "and") + ".")}
	case len(unmeasured) > 0:
		return Ruling{Unmeasurable, text.Line("No result: " + text.List(unmeasured, "and") + " could not be measured here.")}
	}
	return Ruling{Done, "Every goal is met."}
}
