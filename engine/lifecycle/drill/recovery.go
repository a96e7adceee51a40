package drill

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"sync"

	"blastlab/engine"
	"blastlab/engine/lifecycle"
	"blastlab/engine/text"
)

const (
	stepsFile = "steps.log"
	maxSteps  = 1000
)

// CrashPlan describes a task, each of whose steps appends its number to a file,
// and when its sandbox is killed.
type CrashPlan struct {
	Policy lifecycle.Policy `json:"policy"`
	// Steps defaults to 30, and CrashAt to half of it. The kill comes after that
	// step has written its line and before it ends, which is the hardest case.
	Steps   int `json:"steps"`
	CrashAt int `json:"crash_at"`
	// Every is the number of steps between checkpoints. It defaults to 1.
	Every int `json:"checkpoint_every"`
}

// Recovery is what became of a task whose sandbox was killed.
type Recovery struct {
	CrashPlan
	lifecycle.Progress
	Finished bool `json:"finished"`
	// Executed counts the steps that were started, repeats included.
	Executed int `json:"executed"`
	// Missing and Duplicated list the steps whose line is in the file at the end
	// never, or more than once. A sandbox that failed has no file left.
	Missing    []int `json:"missing"`
	Duplicated []int `json:"duplicated"`
	// Crash is the error that the task ended with, if it did not finish.
	Crash string `json:"crash,omitempty"`
}

// String says what happened, in a line.
func (r Recovery) String() string {
	if !r.Finished {
		return fmt.Sprintf("stopped after step %d of %d: %s", r.Done, r.Steps, r.Crash)
	}
	effects := "each step's effect is there exactly once"
	if len(r.Missing)+len(r.Duplicated) > 0 {
		effects = fmt.Sprintf("%d effects lost, %d doubled", len(r.Missing), len(r.Duplicated))
	}
	var resumed []string
	for _, step := range r.Resumed {
		resumed = append(resumed, strconv.Itoa(step))
	}
	return fmt.Sprintf("killed at step %d, resumed at %s, finished %d steps in %d runs; %s", r.CrashAt, text.List(resumed, "and"), r.Done, r.Executed, effects)
}

// Recovery runs a task, really kills its sandbox part of the way through, and
// then reads what the steps left.
func (s Subject) Recovery(ctx context.Context, plan CrashPlan) (r Recovery, err error) {
	err = s.with(ctx, 0, lifecycle.Options{}, func(m *lifecycle.Manager) (err error) {
		r, err = crashTask(ctx, m, plan)
		return err
	})
	return r, err
}

func (p CrashPlan) withDefaults() (CrashPlan, error) {
	p.Steps = cmp.Or(p.Steps, 30)
	p.Every = cmp.Or(p.Every, 1)
	p.Policy = cmp.Or(p.Policy, lifecycle.Restore)
	if p.CrashAt = cmp.Or(p.CrashAt, (p.Steps+1)/2); p.CrashAt < 1 || p.CrashAt > p.Steps || p.Steps > maxSteps || p.Every < 1 {
		return p, &engine.InputError{
			Cause: fmt.Sprintf("a task of %d steps, with a checkpoint every %d, cannot crash at step %d", p.Steps, p.Every, p.CrashAt),
			Cure:  fmt.Sprintf("give 1 to %d steps, and crash at one of them", maxSteps),
		}
	}
	_, err := lifecycle.ParsePolicy(string(p.Policy))
	return p, err
}

func crashTask(ctx context.Context, m *lifecycle.Manager, plan CrashPlan) (Recovery, error) {
	plan, err := plan.withDefaults()
	if err != nil {
		return Recovery{}, err
	}
	s, err := m.Acquire(ctx, lifecycle.Request{Tenant: Tenant, Recovery: plan.Policy})
	if err != nil {
		return Recovery{}, err
	}
	defer func() { _ = s.Release(context.WithoutCancel(ctx)) }()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)

	r := Recovery{CrashPlan: plan, Missing: []int{}, Duplicated: []int{}}
	task := lifecycle.Task{Steps: make([]lifecycle.Step, plan.Steps), Every: plan.Every}
	kill := trigger(sync.OnceFunc(func() {
		go func() {
			if err := s.Crash(ctx); err != nil {
				cancel(err)
			}
		}()
	}))
	armed := true
	task.Before = func(n int) {
		r.Executed++
		step := engine.Command{Args: []string{"sh", "-c", fmt.Sprintf("echo %d >> %s", n, stepsFile)}}
		if n == plan.CrashAt && armed {
			armed, step.Stdout = false, kill
			step.Args[2] += "; echo written; sleep 60"
		}
		task.Steps[n-1] = lifecycle.Step{Command: step, Repeatable: true}
	}
	r.Progress, err = s.Run(ctx, task)
	var lines strings.Builder
	if crash, ok := errors.AsType[*lifecycle.CrashError](err); ok {
		r.Crash = crash.Error()
	} else if err != nil {
		return r, err
	} else if _, err := s.ReadFile(ctx, stepsFile, &lines); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return r, err
	}
	r.Finished = r.Crash == ""
	r.count(strings.Fields(lines.String()))
	return r, nil
}

func (r *Recovery) count(lines []string) {
	seen := map[string]int{}
	for _, line := range lines {
		seen[line]++
	}
	for step := 1; step <= r.Steps; step++ {
		if times := seen[strconv.Itoa(step)]; times == 0 {
			r.Missing = append(r.Missing, step)
		} else if times > 1 {
			r.Duplicated = append(r.Duplicated, step)
		}
	}
}

// trigger is a writer that fires when a command prints.
type trigger func()

func (t trigger) Write(p []byte) (int, error) {
	t()
	return len(p), nil
}
