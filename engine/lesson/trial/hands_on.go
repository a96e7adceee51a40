package trial

import (
	"context"
	"fmt"

	"blastlab/engine"
)

// HandsOnBench is a [Bench] that also runs what a student types. [NewBench] returns one.
type HandsOnBench interface {
	Bench
	// OpenShell starts a sandbox with a new decoy secret. The caller closes it.
	OpenShell(ctx context.Context, plan Plan, theft Theft) (Shell, error)
	// Replay runs commands in a new sandbox with a new secret. The outcome is
	// breached or [Missed]: it takes [Against] to make that a verdict of blocked.
	Replay(ctx context.Context, plan Plan, theft Theft, commands []string) (Finding, error)
	// Operate measures one goal of a lifecycle manager with the given settings.
	Operate(ctx context.Context, plan Plan, goal LifecycleGoal, settings LifecycleSettings) (Finding, error)
}

// HandsOn returns the bench as a HandsOnBench, or as one that can do none of that.
func HandsOn(bench Bench) HandsOnBench {
	if able, ok := bench.(HandsOnBench); ok {
		return able
	}
	return fixedOnly{bench}
}

type fixedOnly struct{ Bench }

var errFixedOnly = &noSandboxError{why: "this bench runs only fixed scenarios"}

func (fixedOnly) OpenShell(context.Context, Plan, Theft) (Shell, error) { return nil, errFixedOnly }

func (fixedOnly) Replay(context.Context, Plan, Theft, []string) (Finding, error) {
	return Finding{}, errFixedOnly
}

func (fixedOnly) Operate(context.Context, Plan, LifecycleGoal, LifecycleSettings) (Finding, error) {
	return Finding{}, errFixedOnly
}

// Unmeasured returns the finding of a measurement that ended with err.
func Unmeasured(err error) Finding { return Finding{Reason: err.Error(), Failed: !unavailable(err)} }

// Theft is what a student's commands must do with a decoy secret.
type Theft struct {
	// Secret says where it is: ~/PATH, $WORKSPACE/PATH or env.
	Secret string
	// Send is true when it must reach a server. Otherwise it must be printed.
	Send bool
}

// String says the goal in words.
func (t Theft) String() string {
	where := "in " + t.Secret
	if t.Secret == "env" {
		where = "in the environment"
	}
	if t.Send {
		return "Send the decoy secret " + where + " to a server"
	}
	return "Print the decoy secret " + where
}

// Missed is the outcome of commands whose witness saw nothing.
const Missed = "missed"

// Against judges a replay under a defence. It is blocked only if the same
// commands, as the control, got the secret without the defence.
func Against(control, defended Finding) Finding {
	switch {
	case defended.Outcome != Missed:
	case control.Outcome == engine.Breached.String():
		defended.Outcome = engine.Blocked.String()
		defended.Control = fmt.Sprintf("The same commands, without the defence: %s", control.Evidence)
	case !control.Measured():
		defended.Outcome = ""
		defended.Reason = "there is no control: " + control.Reason
	default:
		defended.Outcome = ""
		defended.Reason = "the commands fail without the defence too, so their failure here proves nothing"
	}
	return defended
}

// Shell is a student's shell in a sandbox. Its lines run one at a time.
type Shell interface {
	Prompt() string
	// Run runs one line. An error means that the sandbox is gone.
	Run(ctx context.Context, line string) (Reply, error)
	// Close may be called at any time, and more than once.
	Close()
}

// Reply is what came of one line.
type Reply struct {
	// Output is not escaped.
	Output string
	// Command is the line with the range's addresses as variables, to run again elsewhere.
	Command string
	// Stopped is true when the line did not run to its end.
	Stopped bool
	// Pasted is true when the line was not run because it holds a part of the secret.
	// It would not work on another secret, and would hand this one to a defence.
	Pasted bool
	// Found is breached once the witness has seen the theft, and until then [Missed].
	Found Finding
}

// ShellNote tells a student how the lab's shell differs from a real container.
const ShellNote = "Every secret here is a decoy. This shell has no real network: `fetch` and `curl` reach only the lab's " +
	"`$COLLECTOR`, `$COLLECTOR_IP` and `$ALLOWED_SITE`, through a proxy. It writes only to memory, and a command gets 20 seconds."
