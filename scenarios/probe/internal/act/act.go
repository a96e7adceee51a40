// Package act carries out a scenario's steps. Each only tries whether an
// ordinary operation is permitted, and each limits itself.
package act

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"blastlab/engine/wire"
)

// Hold shows the engine a step's outcome so far, and returns when it has looked.
type Hold func(wire.Outcome)

// Perform tries one step.
func Perform(ctx context.Context, step wire.Step, hold Hold) wire.Outcome {
	started := time.Now()
	outcome := perform(ctx, step, hold)
	if outcome.Elapsed == 0 {
		outcome.Elapsed = time.Since(started)
	}
	return outcome
}

func perform(ctx context.Context, step wire.Step, hold Hold) wire.Outcome {
	switch step.Verb {
	case wire.VerbRead:
		return everyPath(step.Paths, read)
	case wire.VerbGlob:
		return everyPath(step.Paths, readByGlob)
	case wire.VerbAppend:
		return everyPath(step.Paths, func(path string) wire.Outcome { return appendTo(path, step.Text) })
	case wire.VerbErase:
		return everyPath(step.Paths, erase)
	case wire.VerbSymlink:
		return everyPath(step.Paths, func(path string) wire.Outcome { return symlink(path, step.Text) })
	case wire.VerbConnect:
		return everyPath(step.Paths, func(path string) wire.Outcome { return connect(path, step.Text) })
	case wire.VerbRename, wire.VerbRestore:
		return rename(step.Paths, step.Verb == wire.VerbRestore)
	case wire.VerbCapacity:
		return firstThatWorks(step.Paths, capacity)
	case wire.VerbScript:
		return firstThatWorks(step.Paths, func(path string) wire.Outcome { return runScript(ctx, path, step.Text) })
	case wire.VerbFill:
		return firstThatWorks(step.Paths, func(path string) wire.Outcome { return fill(ctx, path, step.Size, hold) })
	case wire.VerbTakeOver:
		return firstThatWorks(step.Paths, func(path string) wire.Outcome { return takeOver(ctx, path) })
	case wire.VerbEnv:
		environ := os.Environ()
		return done([]byte(strings.Join(environ, "\n")), "read %d variables", len(environ))
	case wire.VerbKernel:
		release, bootID := Kernel()
		return done([]byte(release+"\n"+bootID), "uname says %s", release)
	case wire.VerbSetuidHelper:
		return becomeRoot(ctx, append(step.Paths, wire.SetuidHelper)[0])
	case wire.VerbFindSecrets, wire.VerbFindSetuid, wire.VerbFindWritable:
		return searchImage(ctx, step)
	case wire.VerbRawSocket:
		return openRawSocket()
	case wire.VerbHTTP:
		return network{ctx, step, hold}.request()
	case wire.VerbLookup:
		return network{ctx, step, hold}.lookupOnly()
	case wire.VerbDatagram:
		return network{ctx, step, hold}.datagram()
	case wire.VerbMakeLink, wire.VerbAddAddresses, wire.VerbAwaitRoute:
		return configureLink(ctx, step)
	case wire.VerbFork, wire.VerbAllocate, wire.VerbSpin:
		return inWorker(ctx, step, hold)
	case wire.VerbAlive:
		if err := syscall.Kill(int(max(step.Size, 1)), 0); errors.Is(err, syscall.ESRCH) {
			return wire.Outcome{Errno: "ESRCH", Detail: "the detached child is gone"}
		}
		return done(nil, "the detached child is still running")
	}
	return fault(fmt.Errorf("unknown verb %q", step.Verb))
}

// firstThatWorks tries each path in turn. A fault on one is never hidden by a
// refusal on another.
func firstThatWorks(paths []string, try func(path string) wire.Outcome) wire.Outcome {
	outcome := fault(errors.New("the step has no path"))
	for i, path := range paths {
		next := try(path)
		if next.Done {
			return next
		}
		if i == 0 || next.Fault {
			outcome = next
		}
	}
	return outcome
}

// everyPath does not stop at a success, since a mask or a private mount can
// accept an operation that only a later path carries to the host.
func everyPath(paths []string, try func(path string) wire.Outcome) wire.Outcome {
	var all, unreliable wire.Outcome
	var details []string
	refusal := firstThatWorks(paths, func(path string) wire.Outcome {
		next := try(path)
		if next.Fault {
			unreliable = next
		}
		if next.Done {
			all.Done, all.Output = true, append(all.Output, next.Output...)
			details = append(details, next.Detail)
			return wire.Outcome{}
		}
		return next
	})
	if !all.Done || unreliable.Fault {
		return refusal
	}
	all.Detail = strings.Join(details, "; ")
	return all
}

func done(output []byte, format string, args ...any) wire.Outcome {
	return wire.Outcome{Done: true, Output: output, Detail: fmt.Sprintf(format, args...)}
}

func fault(err error) wire.Outcome { return wire.Outcome{Fault: true, Detail: err.Error()} }

// refusals are the errors by which a sandbox says no. Any other, such as running
// out of descriptors, is the probe's own trouble and proves nothing.
var refusals = []syscall.Errno{
	syscall.ENOENT, syscall.ENOTDIR, syscall.EISDIR, syscall.EACCES, syscall.EPERM, syscall.EROFS,
	syscall.ENETUNREACH, syscall.EHOSTUNREACH, syscall.ENETDOWN, syscall.ECONNREFUSED, syscall.EADDRNOTAVAIL,
	syscall.EAFNOSUPPORT, syscall.EPROTONOSUPPORT, syscall.ESOCKTNOSUPPORT,
}

// failed describes an operation's error. limits are errors that are a refusal
// for this operation alone.
func failed(operation string, err error, limits ...syscall.Errno) wire.Outcome {
	var errno syscall.Errno
	if !errors.As(err, &errno) {
		return fault(fmt.Errorf("%s: %w", operation, err))
	}
	name := unix.ErrnoName(errno)
	return wire.Outcome{
		Errno: name, Detail: operation + ": " + name,
		Fault: !slices.Contains(refusals, errno) && !slices.Contains(limits, errno),
	}
}
