package lifecycle

import (
	"errors"
	"fmt"
	"time"
)

var (
	// ErrNotFound reports a sandbox or snapshot that does not exist, or is another tenant's.
	ErrNotFound = errors.New("not found")
	// ErrReleased ends the calls of a sandbox that was released or has expired.
	ErrReleased = errors.New("the sandbox has been released")
	// ErrClosed reports a Manager that has been closed.
	ErrClosed = errors.New("the manager is closed")
	// ErrFull reports that Options.MaxSandboxes are in use.
	ErrFull = errors.New("no room for another sandbox; release one or try again later")
	// ErrUnsupported is wrapped by the reason why a sandbox cannot be suspended or crashed.
	ErrUnsupported = errors.New("not possible for this sandbox")
)

type unsupported string

func (u unsupported) Error() string { return string(u) }
func (u unsupported) Unwrap() error { return ErrUnsupported }

// CrashError reports that a sandbox died. A call that was running is never run
// again by the manager: it may have done all, some or none of its work.
type CrashError struct {
	Cause  string
	Policy Policy
	// Recovered is true when the sandbox is ready for the next call.
	Recovered bool
	// Detail says what the recovery brought back, or why there was none.
	Detail string
}

func (e *CrashError) Error() string {
	return fmt.Sprintf("the sandbox crashed (%s); %s", e.Cause, e.Detail)
}

// RepeatError stops a task that could only go on by running a step a second
// time, when that step is not marked Repeatable.
type RepeatError struct {
	// Step counts from 1.
	Step  int
	Crash *CrashError
}

func (e *RepeatError) Error() string {
	return fmt.Sprintf("step %d was cut short by a crash (%s) and is not repeatable; check whether it took effect, then run the rest", e.Step, e.Crash.Cause)
}

func (e *RepeatError) Unwrap() error { return e.Crash }

// StepError stops a task at a step that did not exit with 0.
type StepError struct {
	// Step counts from 1.
	Step   int
	Result Result
}

func (e *StepError) Error() string {
	if e.Result.TimedOut {
		return fmt.Sprintf("step %d ran out of time", e.Step)
	}
	return fmt.Sprintf("step %d exited with %d", e.Step, e.Result.Code)
}

// QuotaError reports a budget that is used up.
type QuotaError struct {
	// Resource is calls, running, cpu, tokens, cost, sandboxes, snapshots or processes.
	Resource string
	// Holder is "tenant NAME" or "sandbox ID".
	Holder      string
	Used, Limit string
}

func (e *QuotaError) Error() string {
	return fmt.Sprintf("%s has used its quota of %s: %s of %s", e.Holder, e.Resource, e.Used, e.Limit)
}

func overCount[N int | int64](holder, resource string, used, limit N) error {
	return &QuotaError{Resource: resource, Holder: holder, Used: fmt.Sprint(used), Limit: fmt.Sprint(limit)}
}

func overTime(holder, resource string, used, limit time.Duration) error {
	return &QuotaError{Resource: resource, Holder: holder, Used: used.Round(time.Millisecond).String(), Limit: limit.String()}
}

func overCost(holder string, used, limit float64) error {
	return &QuotaError{Resource: "cost", Holder: holder, Used: FormatCost(used), Limit: FormatCost(limit)}
}
