package providertest

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"blastlab/engine"
)

func meter(t *testing.T, b box) {
	meter, ok := b.Sandbox.(engine.Meter)
	if !ok {
		t.Skip("the sandbox is no Meter")
	}
	usage, err := meter.Usage(b.context(t))
	if err != nil || usage.Dead || usage.OOMKills != 0 {
		t.Errorf("a healthy sandbox reads %+v, %v", usage, err)
	}
}

func pause(t *testing.T, b box) {
	pauser, ok := b.Sandbox.(engine.Pauser)
	if !ok {
		t.Skip("the sandbox is no Pauser")
	}
	ctx := b.context(t)
	must(t, pauser.Pause(ctx))
	ended := make(chan error, 1)
	go func() {
		_, err := b.Session().Exec(ctx, shell("true"))
		ended <- err
	}()
	select {
	case err := <-ended:
		t.Errorf("a command ended in a paused sandbox: %v", err)
		ended <- nil
	case <-time.After(300 * time.Millisecond):
	}
	must(t, pauser.Resume(ctx))
	must(t, <-ended)
}

func livingRunsAreNoLeftovers(t *testing.T, b box, newProvider Factory) {
	other := newProvider(t)
	for _, provider := range []engine.Provider{b.provider, other} {
		leftovers, err := provider.Leftovers(b.context(t))
		must(t, err)
		for _, leftover := range leftovers {
			if strings.Contains(leftover.ID, b.ID()) {
				t.Errorf("a running sandbox is listed: %+v", leftover)
			}
		}
	}
	must(t, other.Close(b.context(t)))
	if got := b.run(t, shell("echo here")); got.stdout != "here\n" {
		t.Errorf("after another provider was closed: %+v", got)
	}
}

func destroyTwice(t *testing.T, b box) {
	if b.ID() == "" {
		t.Error("the sandbox has no id")
	}
	if pauser, ok := b.Sandbox.(engine.Pauser); ok {
		// The hardest case: a frozen process cannot die until it is thawed.
		must(t, pauser.Pause(b.context(t)))
	}
	must(t, b.Destroy(b.context(t)))
	must(t, b.Destroy(b.context(t)))
	b.awaitEnd(t)
}

func (s suite) kill(t *testing.T, example box) {
	if _, ok := example.Sandbox.(engine.Killer); !ok {
		t.Skip("the sandbox is no Killer")
	}
	b := s.start(t, engine.Spec{})
	must(t, b.Sandbox.(engine.Killer).Kill(s.context(t)))
	b.awaitEnd(t)
	if meter, ok := b.Sandbox.(engine.Meter); ok {
		s.eventually(t, "the meter says Dead", func() bool {
			usage, err := meter.Usage(s.context(t))
			must(t, err)
			return usage.Dead
		})
	}
	must(t, b.Destroy(s.context(t)))
}

func (s suite) cancelledStart(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := s.provider.Start(ctx, engine.Spec{}); err == nil {
		t.Error("a sandbox started although its context had ended")
	}
	ctx, cancel = context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	// A quick provider may be in time, and must then return a sandbox that works.
	if sandbox, err := s.provider.Start(ctx, engine.Spec{}); err == nil {
		<-ctx.Done()
		box{s, sandbox}.run(t, shell("true"))
		must(t, sandbox.Destroy(s.context(t)))
	}
}

func (s suite) close(t *testing.T) {
	b := s.start(t, engine.Spec{})
	must(t, s.provider.Close(s.context(t)))
	b.awaitEnd(t)
	must(t, b.Destroy(s.context(t)))
	must(t, s.provider.Close(s.context(t)))
}

const (
	victimVariable = "BLASTLAB_TEST_VICTIM"
	victimReady    = "the victim is ready"
)

// IsVictim reports whether this process is the one that [Orphans] will kill. A
// test can then use its parent's daemon or folder in place of making its own.
func IsVictim() bool { return os.Getenv(victimVariable) != "" }

// Orphans runs the calling test again in a child process, which starts a sandbox
// and is killed outright. What it left must be listed, and must be removable,
// while a sandbox of this process is left alone. Both processes must see the
// same leftovers, and no other test may be removing them. prepare, if not nil,
// makes more for the child to leave.
func Orphans(t *testing.T, newProvider Factory, prepare func(engine.Provider, engine.Sandbox)) {
	s := open(t, newProvider)
	b := s.start(t, engine.Spec{})
	if IsVictim() {
		if prepare != nil {
			prepare(s.provider, b.Sandbox)
		}
		fmt.Println(victimReady)
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	orphans := func() []engine.Leftover {
		leftovers, err := s.provider.Leftovers(s.context(t))
		must(t, err)
		return slices.DeleteFunc(leftovers, func(leftover engine.Leftover) bool { return leftover.Cache })
	}
	before := len(orphans())
	victim := startVictim(s.context(t), t)
	if during := orphans(); len(during) > before {
		t.Errorf("what a living process owns is listed: %+v", during)
	}
	must(t, victim.Process.Kill())
	_ = victim.Wait()

	left := orphans()
	if len(left) <= before {
		t.Error("nothing of the killed process is listed")
	}
	for _, leftover := range left {
		must(t, s.provider.Remove(s.context(t), leftover))
	}
	if left = orphans(); len(left) > 0 {
		t.Errorf("still listed after removal: %+v", left)
	}
	b.run(t, shell("true"))
}

func startVictim(ctx context.Context, t *testing.T) *exec.Cmd {
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	victim := exec.CommandContext(ctx, os.Args[0], "-test.run="+pattern)
	victim.Env = append(os.Environ(), victimVariable+"=1")
	_, err := victim.StdinPipe()
	must(t, err)
	stdout, err := victim.StdoutPipe()
	must(t, err)
	must(t, victim.Start())
	var said strings.Builder
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if lines.Text() == victimReady {
			return victim
		}
		fmt.Fprintln(&said, lines.Text())
	}
	t.Fatalf("the child process failed: %v\n%s", victim.Wait(), &said)
	return nil
}
