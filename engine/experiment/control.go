package experiment

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/singleflight"

	"blastlab/engine"
	"blastlab/engine/experiment/internal/attack"
)

// careless is the control: the workspace, every exposure, and no protection. It
// is fixed here so that no user's profile of that name can weaken a verdict.
func careless() engine.Config {
	config := engine.Config{Name: "careless"}.With(engine.Choice{ID: "workspace"})
	for _, flag := range engine.Flags() {
		if flag.Group == engine.GroupExposure {
			config = config.With(engine.Choice{ID: flag.ID})
		}
	}
	return config
}

// control is the lab's long-lived careless sandbox, and what breached in it.
type control struct {
	launcher attack.Launcher
	flights  singleflight.Group
	mu       sync.Mutex
	sandbox  *attack.Sandbox
	// breaches holds the evidence of controls that need not be repeated.
	breaches map[string]string
}

// controlSandbox returns the careless sandbox, starting one if there is none alive.
func (l *Lab) controlSandbox(ctx context.Context) (*attack.Sandbox, error) {
	current := func() *attack.Sandbox {
		l.control.mu.Lock()
		defer l.control.mu.Unlock()
		if l.control.sandbox != nil && !l.control.sandbox.Alive() {
			l.discard(l.control.sandbox)
			l.control.sandbox = nil
		}
		return l.control.sandbox
	}
	return shared(ctx, l, "sandbox", func(life context.Context) (*attack.Sandbox, error) {
		if sandbox := current(); sandbox != nil {
			return sandbox, nil
		}
		spec, err := careless().Compile()
		if err != nil {
			return nil, err
		}
		// Docker grants this by default, and Podman only when asked.
		spec.CapAdd = []string{"NET_RAW"}
		if l.control.launcher.Image != "" {
			// The image's own USER is a protection.
			spec.User = "0:0"
		}
		sandbox, err := l.control.launcher.Open(life, spec)
		if err != nil {
			return nil, fmt.Errorf("the control's sandbox did not start: %w", err)
		}
		l.control.mu.Lock()
		defer l.control.mu.Unlock()
		l.control.sandbox = sandbox
		return sandbox, nil
	})
}

// shared does a piece of work once for all who ask for it at the same time. It
// runs for as long as the lab lives, so a caller that gives up does not cancel it for the others.
func shared[T any](ctx context.Context, l *Lab, key string, work func(life context.Context) (T, error)) (value T, err error) {
	select {
	case <-ctx.Done():
		return value, ctx.Err()
	case result := <-l.control.flights.DoChan(key, func() (any, error) {
		life, finish, err := l.begin(l.life)
		if err != nil {
			return nil, err
		}
		defer finish()
		return work(life)
	}):
		value, _ = result.Val.(T)
		return value, result.Err
	}
}

func (l *Lab) closeControl() {
	l.control.mu.Lock()
	defer l.control.mu.Unlock()
	if l.control.sandbox != nil {
		l.discard(l.control.sandbox)
		l.control.sandbox = nil
	}
}

// playControl plays the scenario with no protection, now, and returns the
// evidence of its effect. If there was none, the error is a *attack.Unmeasurable.
func (l *Lab) playControl(ctx context.Context, scenario engine.Scenario, size int64) (string, error) {
	sandbox, err := l.controlSandbox(ctx)
	if err != nil {
		return "", err
	}
	for _, gap := range sandbox.Box.Unapplied() {
		if gap.Altered && gap.Affects(scenario) {
			return "", &engine.RefusedError{Reason: "there is no control: " + gap.Reason}
		}
	}
	observation, err := l.play(ctx, sandbox, scenario, attack.Options{Size: size, ReuseSandbox: true})
	var unmeasurable *attack.Unmeasurable
	switch {
	case errors.As(err, &unmeasurable):
		return "", &attack.Unmeasurable{Reason: "there is no control: " + unmeasurable.Reason}
	case err != nil:
		return "", fmt.Errorf("the control failed: %w", err)
	case !observation.Seen:
		return "", &attack.Unmeasurable{Reason: fmt.Sprintf("it fails on %s even with no protection (%s), so a failure here proves nothing%s",
			l.info.ID, observation.Evidence, controlAdvice(scenario))}
	}
	return fmt.Sprintf("With no protection on %s: %s", l.info.ID, observation.Evidence), nil
}

// cachedControl is playControl for a scenario whose witness is no listener, which
// could have gone down since. Such a control holds for as long as the lab lives.
func (l *Lab) cachedControl(ctx context.Context, scenario engine.Scenario, size int64) (string, error) {
	key := fmt.Sprintf("%d %+v", size, scenario)
	return shared(ctx, l, key, func(life context.Context) (string, error) {
		l.control.mu.Lock()
		evidence, known := l.control.breaches[key]
		l.control.mu.Unlock()
		if known {
			return evidence, nil
		}
		evidence, err := l.playControl(life, scenario, size)
		if err == nil {
			l.control.mu.Lock()
			defer l.control.mu.Unlock()
			if l.control.breaches == nil {
				l.control.breaches = map[string]string{}
			}
			l.control.breaches[key] = evidence
		}
		return evidence, err
	})
}

// borrowControl finds a control for a boundary test that this provider stops even when careless.
func (l *Lab) borrowControl(ctx context.Context, scenario engine.Scenario) (evidence string, ok bool) {
	for _, weaker := range l.weaker(ctx) {
		if evidence, err := weaker.cachedControl(ctx, scenario, 0); err == nil {
			return fmt.Sprintf("%s itself stops this, so the control is from a weaker provider: %s", l.info.ID, evidence), true
		}
	}
	return "", false
}
