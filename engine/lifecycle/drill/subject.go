// Package drill shows the lifecycle manager at work on real sandboxes: as
// experiments that return measurements, and as a Console to drive by hand.
//
//	subject := drill.Subject{Provider: provider, Config: profile}
//	recovery, err := subject.Recovery(ctx, drill.CrashPlan{Policy: lifecycle.Restore})
//
// Only the lab image's own commands run, with no network and nothing of the
// operator's mounted, so any configuration is safe to pass.
package drill

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"blastlab/engine"
	"blastlab/engine/harness"
	"blastlab/engine/lifecycle"
)

// Tenant holds every sandbox of a drill.
const Tenant = "you"

// Subject is what the experiments run on. Each starts a manager of its own and
// leaves nothing behind.
type Subject struct {
	Provider engine.Provider
	// Config gives the flags and the architecture. Caps that it lacks are added.
	Config engine.Config
	// Prices default to the embedded list.
	Prices lifecycle.Prices
	// Log, if set, receives every event. It must be quick.
	Log func(lifecycle.Event)
}

// config returns the configuration that the sandboxes really get.
func (s Subject) config() engine.Config {
	c := s.Config.WithPosture(engine.Defensive).Without("drop")
	c = engine.Config{Name: "drill", Posture: engine.Defensive, Architecture: c.Architecture, Flags: c.Choices()}
	for _, id := range []string{"timeout", "cpus", "memory"} {
		if _, on := c.Choice(id); !on {
			flag, _ := engine.LookupFlag(id)
			c = c.With(engine.Choice{ID: id, Value: flag.Default})
		}
	}
	return c
}

func (s Subject) check() error {
	if info := s.Provider.Info(); info.Unconfined {
		return &engine.UnavailableError{Provider: info.ID, Cause: "it has no sandbox to pool, suspend or recover", Cure: "choose another provider"}
	}
	return nil
}

func (s Subject) manager(ctx context.Context, warm int, o lifecycle.Options) (*lifecycle.Manager, error) {
	if err := s.check(); err != nil {
		return nil, err
	}
	config := s.config()
	plan, err := harness.Prepare(config, harness.Use{})
	if err != nil {
		return nil, err
	}
	// The drill's commands limit themselves, so they can run where caps cannot be applied.
	plan.Options.Strict = false
	o.Classes = []lifecycle.Class{{Name: config.Name, Spec: plan.Spec, Options: plan.Options, Architecture: config.Architecture, Warm: warm}}
	if s.Config.Name != "" {
		o.Classes[0].Name = s.Config.Name
	}
	o.Prices, o.Log = s.Prices, s.Log
	return lifecycle.New(ctx, s.Provider, o)
}

// with runs an experiment on a new manager.
func (s Subject) with(ctx context.Context, warm int, o lifecycle.Options, experiment func(*lifecycle.Manager) error) error {
	m, err := s.manager(ctx, warm, o)
	if err != nil {
		return err
	}
	err = experiment(m)
	return errors.Join(err, m.Close(context.WithoutCancel(ctx)))
}

// run runs a command that must succeed, and returns its output.
func run(ctx context.Context, s *lifecycle.Sandbox, args ...string) (string, error) {
	var out strings.Builder
	result, err := s.Exec(ctx, lifecycle.Call{Command: engine.Command{Args: args, Stdout: &out, Stderr: &out}})
	if err == nil && result.Code != 0 {
		err = fmt.Errorf("%s exited with %d: %q", args[0], result.Code, out.String())
	}
	return out.String(), err
}

// firstCommand times a request from its start to the end of its first command.
func firstCommand(ctx context.Context, m *lifecycle.Manager, r lifecycle.Request) (*lifecycle.Sandbox, time.Duration, error) {
	began := time.Now()
	r.Tenant = Tenant
	s, err := m.Acquire(ctx, r)
	if err == nil {
		_, err = run(ctx, s, "true")
	}
	return s, time.Since(began), err
}

// Samples are timings of one thing.
type Samples []time.Duration

// Median returns the middle sample, or zero if there is none.
func (s Samples) Median() time.Duration {
	if len(s) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(s))[len(s)/2]
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
