package lifecycle_test

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"blastlab/engine"
	"blastlab/engine/harness"
	"blastlab/engine/lifecycle"
	"blastlab/providers/docker"
	"blastlab/providers/docker/dockertest"
	"blastlab/providers/native"
	_ "blastlab/scenarios/probe/reexec"
)

const patience = time.Minute

func TestMain(m *testing.M) { os.Exit(dockertest.Main(m)) }

// counted is a real provider whose starts can be made to fail, and whose
// sandboxes can be checked for leaks.
type counted struct {
	engine.Provider
	broken  atomic.Bool
	mu      sync.Mutex
	started []engine.Sandbox
}

var errBroken = errors.New("the provider is broken")

func (c *counted) Start(ctx context.Context, spec engine.Spec) (engine.Sandbox, error) {
	if c.broken.Load() {
		return nil, errBroken
	}
	s, err := c.Provider.Start(ctx, spec)
	if err == nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.started = append(c.started, s)
	}
	return s, err
}

func (c *counted) alive() []engine.Sandbox {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.started), func(s engine.Sandbox) bool {
		select {
		case <-s.Session().Done():
			return true
		default:
			return false
		}
	})
}

// quickest returns the native provider if it can cap and freeze here, and otherwise Docker.
func quickest(t *testing.T) *counted {
	t.Helper()
	var p engine.Provider = native.New()
	if !nativeSuffices() {
		dockertest.Use(t)
		p = docker.New()
	}
	t.Cleanup(func() { require.NoError(t, p.Close(context.Background())) })
	return &counted{Provider: p}
}

var nativeSuffices = sync.OnceValue(func() bool {
	p, c := native.New(), class()
	defer p.Close(context.Background())
	box, err := harness.Start(context.Background(), p, c.Spec, c.Options)
	if err != nil {
		return false
	}
	_, freezes := box.Sandbox().(engine.Pauser)
	return freezes
})

func class() lifecycle.Class {
	config, _ := engine.Config{}.Change([]string{"timeout=1m", "cpus=1", "memory=256m", "tmpfs", "read-only", "user", "command-scan"}, nil)
	plan, err := harness.Prepare(config, harness.Use{})
	if err != nil {
		panic(err)
	}
	return lifecycle.Class{Name: "test", Spec: plan.Spec, Options: plan.Options}
}

type rig struct {
	*lifecycle.Manager
	t        *testing.T
	provider *counted
}

// open starts a manager. When the test ends it checks that nothing is left
// running, and that the log is a walk through the state machine.
func open(t *testing.T, o lifecycle.Options, changes ...func(*lifecycle.Class)) rig {
	t.Helper()
	c := class()
	for _, change := range changes {
		change(&c)
	}
	o.Classes = []lifecycle.Class{c}
	r := rig{t: t, provider: quickest(t)}
	var err error
	r.Manager, err = lifecycle.New(t.Context(), r.provider, o)
	require.NoError(t, err)
	t.Cleanup(func() {
		require.NoError(t, r.Close(context.Background()))
		if left := r.provider.alive(); len(left) > 0 {
			t.Errorf("%d sandboxes outlived the manager", len(left))
		}
		r.checkLog()
	})
	return r
}

func warm(n int) func(*lifecycle.Class) { return func(c *lifecycle.Class) { c.Warm = n } }

func (r rig) checkLog() {
	states := map[string]lifecycle.State{}
	for _, e := range r.Events() {
		if e.Kind != lifecycle.EventState {
			continue
		}
		if e.From != states[e.Sandbox] || !e.From.CanBecome(e.To) {
			r.t.Errorf("%s went from %q to %q while %q", e.Sandbox, e.From, e.To, states[e.Sandbox])
		}
		states[e.Sandbox] = e.To
	}
	for id, state := range states {
		if state != lifecycle.Destroyed {
			r.t.Errorf("%s ended %s", id, state)
		}
	}
	if r.t.Failed() {
		for _, e := range r.Events() {
			r.t.Log(e)
		}
	}
}

func (r rig) acquire(request lifecycle.Request) *lifecycle.Sandbox {
	r.t.Helper()
	if request.Tenant == "" {
		request.Tenant = "a"
	}
	s, err := r.Acquire(r.t.Context(), request)
	require.NoError(r.t, err)
	return s
}

// await returns the first event, past or to come, of a sandbox that holds part.
func (r rig) await(s *lifecycle.Sandbox, part string) lifecycle.Event {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), patience)
	defer cancel()
	for e := range r.Subscribe(ctx) {
		if (s == nil || e.Sandbox == s.ID()) && strings.Contains(e.String(), part) {
			return e
		}
	}
	r.t.Fatalf("no event with %q", part)
	return lifecycle.Event{}
}

func script(line string) engine.Command { return engine.Command{Args: []string{"sh", "-ec", line}} }

func try(ctx context.Context, s *lifecycle.Sandbox, line string) (string, lifecycle.Result, error) {
	var out strings.Builder
	cmd := script(line)
	cmd.Stdout, cmd.Stderr = &out, &out
	result, err := s.Exec(ctx, lifecycle.Call{Command: cmd})
	return out.String(), result, err
}

func sh(t *testing.T, s *lifecycle.Sandbox, line string) string {
	t.Helper()
	out, result, err := try(t.Context(), s, line)
	if err != nil || result.Code != 0 {
		t.Fatalf("%s: exit %d, %v: %s", line, result.Code, err, out)
	}
	return out
}

// onOutput is a writer that acts once, when a command first prints.
func onOutput(act func()) writerFunc { return sync.OnceFunc(func() { go act() }) }

type writerFunc func()

func (w writerFunc) Write(p []byte) (int, error) {
	w()
	return len(p), nil
}

// hanging is a command that runs line, has act called, and waits to be killed.
func hanging(line string, act func()) engine.Command {
	cmd := script(line + "; echo up; sleep 50")
	cmd.Stdout = onOutput(act)
	return cmd
}

func wantError[E error](t *testing.T, err error) E {
	t.Helper()
	found, ok := errors.AsType[E](err)
	if !ok {
		t.Fatalf("err = %v, want a %T", err, found)
	}
	return found
}
