package lifecycle

import (
	"fmt"
	"slices"

	"blastlab/engine"
)

// State is where a sandbox is in its life.
type State string

// The states.
const (
	Starting State = "starting"
	// Warm is started, in a pool, and has never been used.
	Warm State = "warm"
	// Ready belongs to a tenant and waits for a call.
	Ready State = "ready"
	Busy  State = "busy"
	// Suspended is frozen. The next call resumes it.
	Suspended  State = "suspended"
	Crashed    State = "crashed"
	Recovering State = "recovering"
	// Failed has crashed and was not recovered. Only Restore revives it.
	Failed    State = "failed"
	Destroyed State = "destroyed"
)

// transitions is the whole machine. Nothing leads back to Warm, which is why a
// used sandbox can never reach another tenant.
var transitions = map[State][]State{
	"":         {Starting},
	Starting:   {Warm, Ready, Destroyed},
	Warm:       {Ready, Crashed, Destroyed},
	Ready:      {Busy, Suspended, Crashed, Destroyed},
	Busy:       {Ready, Crashed},
	Suspended:  {Ready, Crashed, Destroyed},
	Crashed:    {Recovering, Failed, Destroyed},
	Recovering: {Ready, Failed},
	Failed:     {Recovering, Destroyed},
}

// CanBecome reports whether the machine has a step from s to next.
func (s State) CanBecome(next State) bool { return slices.Contains(transitions[s], next) }

// running states are those in which time is charged.
func (s State) running() bool { return s == Warm || s == Ready || s == Busy }

func (s State) alive() bool { return s.running() || s == Suspended }

// Policy is what happens after a crash.
type Policy string

// The policies.
const (
	// Fail reports the crash and recovers nothing.
	Fail Policy = "fail"
	// Retry starts an empty sandbox, in which a task goes on from its last checkpoint.
	Retry Policy = "retry"
	// Restore also brings the files back, from a snapshot taken after each call
	// and at each checkpoint.
	Restore Policy = "restore"
)

// Policies returns every policy.
func Policies() []Policy { return []Policy{Fail, Retry, Restore} }

// ParsePolicy reads a policy's name.
func ParsePolicy(name string) (Policy, error) {
	if !slices.Contains(Policies(), Policy(name)) {
		return "", &engine.InputError{Cause: fmt.Sprintf("unknown recovery policy %q", name), Cure: "use fail, retry or restore"}
	}
	return Policy(name), nil
}
