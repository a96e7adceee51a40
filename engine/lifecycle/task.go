package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"blastlab/engine"
)

// Task is a list of commands that can outlive a crash of its sandbox.
type Task struct {
	Steps []Step
	// Every is how many steps lie between checkpoints. Zero means one. There is
	// also one after each step that is not Repeatable, and after the last.
	Every int
	// Before, if set, is called as each step is about to run, counting from 1.
	// It may still change that step's Command.
	Before func(step int)
}

// Step is one command of a task.
type Step struct {
	// Command's Stdin must be nil, as it could not be read again.
	engine.Command
	// Repeatable says that the step is idempotent, or that it changes only the
	// sandbox's own files, which a recovery rolls back or loses. Any other step
	// is never run twice.
	Repeatable bool
}

// Progress says how far a task came.
type Progress struct {
	// Done is how many steps, from the first, have completed.
	Done int `json:"done"`
	// Resumed holds, for each crash, the step at which the task went on.
	Resumed []int `json:"resumed"`
	// Repeated lists each step that was started again, in order.
	Repeated []int `json:"repeated"`
}

// Run carries out a task, with the sandbox to itself. After a crash it follows
// the sandbox's policy: under Fail it returns a *CrashError, and otherwise it
// goes on from the last checkpoint and logs each step that it repeats. It stops
// with a *RepeatError rather than repeat a step that is not Repeatable, and with
// a *StepError at a step that fails.
func (s *Sandbox) Run(ctx context.Context, task Task) (Progress, error) {
	r := taskRun{Task: task, Progress: Progress{Resumed: []int{}, Repeated: []int{}}}
	if slices.ContainsFunc(task.Steps, func(step Step) bool { return step.Stdin != nil }) {
		return r.Progress, &engine.InputError{Cause: "a step of a task cannot have standard input", Cure: "write it to a file first"}
	}
	var err error
	if r.turn, err = s.enter(ctx, leasePurpose{alone: true, writes: true}); err != nil {
		return r.Progress, err
	}
	defer r.turn.leave()
	for r.Done < len(task.Steps) && err == nil {
		if err = r.turn.explain(r.next()); errors.Is(err, engine.ErrSandboxGone) {
			err = r.rewind(r.turn.recoverFromCrash(err))
		}
	}
	if r.started > r.checkpoint && !r.turn.instance.dead() {
		// The caller is told that these steps are done, so a later crash must not
		// undo them, even if a quota or the caller's context stopped the task.
		ctx, cancel := context.WithTimeout(s.life, providerTimeout)
		defer cancel()
		_ = r.turn.save(ctx)
	}
	return r.Progress, err
}

type taskRun struct {
	Task
	Progress
	turn *lease
	// checkpoint is how many steps a crash cannot undo, and started how many have ever begun.
	checkpoint, started int
}

func (r *taskRun) next() error {
	s, number := r.turn.s, r.Done+1
	if number <= r.started {
		r.Repeated = append(r.Repeated, number)
		s.emit(EventRepeat, "step %d runs again", number)
	}
	if r.Before != nil {
		r.Before(number)
	}
	if r.turn.instance.dead() {
		return engine.ErrSandboxGone
	}
	r.started = max(r.started, number)
	step := r.Steps[r.Done]
	result, err := r.turn.exec(step.Command)
	if err != nil {
		return err
	}
	if result.Code != 0 || result.TimedOut {
		return &StepError{Step: number, Result: result}
	}
	r.Done = number
	if !step.Repeatable || number-r.checkpoint >= r.Every || number == len(r.Steps) {
		if err := r.turn.save(r.turn.ctx); err != nil {
			return fmt.Errorf("checkpoint after step %d: %w", number, err)
		}
		r.checkpoint = number
		s.noteProgress()
		s.emit(EventCheckpoint, "after step %d of %d", number, len(r.Steps))
	}
	return nil
}

// rewind goes back to the checkpoint, if the crash and the steps since allow it.
func (r *taskRun) rewind(outcome error) error {
	crash, ok := errors.AsType[*CrashError](outcome)
	if !ok || !crash.Recovered {
		return outcome
	}
	r.Done = r.checkpoint
	for i := r.checkpoint; i < r.started; i++ {
		if !r.Steps[i].Repeatable {
			return &RepeatError{Step: i + 1, Crash: crash}
		}
	}
	r.Resumed = append(r.Resumed, r.checkpoint+1)
	return nil
}
