package drill

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"blastlab/engine"
	"blastlab/engine/lifecycle"
)

// Latency holds times from asking for a sandbox to the end of its first command.
type Latency struct {
	Cold Samples `json:"cold_ns"`
	Warm Samples `json:"warm_ns"`
}

// String gives the medians.
func (l Latency) String() string {
	return fmt.Sprintf("first command after %s cold and %s warm (medians of %d)", millis(l.Cold.Median()), millis(l.Warm.Median()), len(l.Warm))
}

func millis(d time.Duration) string { return fmt.Sprintf("%.1f ms", d.Seconds()*1000) }

// Latency times cold and warm requests in turn, each on a manager that is at rest.
func (s Subject) Latency(ctx context.Context, samples int) (l Latency, err error) {
	err = s.with(ctx, 1, lifecycle.Options{}, func(m *lifecycle.Manager) error {
		for i := range 2 * max(samples, 1) {
			if err := m.WaitWarm(ctx); err != nil {
				return err
			}
			sandbox, took, err := firstCommand(ctx, m, lifecycle.Request{Cold: i%2 == 0})
			if err != nil {
				return err
			}
			if sandbox.Info().Warm {
				l.Warm = append(l.Warm, took)
			} else {
				l.Cold = append(l.Cold, took)
			}
			if err := sandbox.Release(ctx); err != nil {
				return err
			}
		}
		return nil
	})
	return l, err
}

// Suspension compares a sandbox at work with the same one suspended.
type Suspension struct {
	// Refused says why the sandbox was not suspended or metered. The rest is then zero.
	Refused string `json:"refused,omitempty"`
	// BusyCPU is what a spinning command used in Window, and SuspendedCPU what
	// the sandbox used in as long again while suspended, by the provider's counter.
	Window       time.Duration `json:"window_ns"`
	BusyCPU      time.Duration `json:"busy_cpu_ns"`
	SuspendedCPU time.Duration `json:"suspended_cpu_ns"`
	// Resume is how long the next command took, and FilesKept whether it found
	// the file written before.
	Resume    time.Duration `json:"resume_ns"`
	FilesKept bool          `json:"files_kept"`
}

// String says what was measured, in a line.
func (s Suspension) String() string {
	if s.Refused != "" {
		return "not suspended: " + s.Refused
	}
	return fmt.Sprintf("%s of CPU in %s at work, %s suspended; the next command took %s; files kept: %t",
		millis(s.BusyCPU), s.Window, millis(s.SuspendedCPU), millis(s.Resume), s.FilesKept)
}

// Suspension measures CPU time at work and while suspended.
func (s Subject) Suspension(ctx context.Context) (r Suspension, err error) {
	err = s.with(ctx, 0, lifecycle.Options{}, func(m *lifecycle.Manager) (err error) {
		if r, err = suspension(ctx, m); errors.Is(err, lifecycle.ErrUnsupported) {
			r, err = Suspension{Refused: err.Error()}, nil
		}
		return err
	})
	return r, err
}

func suspension(ctx context.Context, m *lifecycle.Manager) (Suspension, error) {
	r := Suspension{Window: 500 * time.Millisecond}
	s, err := m.Acquire(ctx, lifecycle.Request{Tenant: Tenant})
	if err != nil {
		return r, err
	}
	if _, err := run(ctx, s, "sh", "-c", "echo kept > note"); err != nil {
		return r, err
	}
	r.BusyCPU, err = cpuDuring(ctx, s, func() error {
		_, err := s.Exec(ctx, lifecycle.Call{Command: engine.Command{Args: []string{"sh", "-c", "while :; do :; done"}, WallClock: r.Window}})
		return err
	})
	if err == nil {
		err = s.Suspend(ctx)
	}
	if err == nil {
		r.SuspendedCPU, err = cpuDuring(ctx, s, func() error { return sleep(ctx, r.Window) })
	}
	if err != nil {
		return r, err
	}
	began := time.Now()
	note, err := run(ctx, s, "cat", "note")
	r.Resume, r.FilesKept = time.Since(began), note == "kept\n"
	return r, err
}

func cpuDuring(ctx context.Context, s *lifecycle.Sandbox, act func() error) (time.Duration, error) {
	before, err := s.Counters(ctx)
	if err != nil {
		return 0, err
	}
	if err := act(); err != nil {
		return 0, err
	}
	after, err := s.Counters(ctx)
	return after.CPUTime - before.CPUTime, err
}

// Idleness is what became of a sandbox that was left alone.
type Idleness struct {
	// SuspendAfter and ExpireAfter are the manager's settings. Zero is never.
	SuspendAfter time.Duration `json:"suspend_after_ns"`
	ExpireAfter  time.Duration `json:"expire_after_ns"`
	// States are those it went through after its last call.
	States []lifecycle.State `json:"states"`
	Final  lifecycle.State   `json:"final"`
	Usage  lifecycle.Usage   `json:"usage"`
	Costs  []lifecycle.Cost  `json:"costs"`
}

// String says what happened, in a line.
func (i Idleness) String() string {
	line := "left alone, it stayed " + string(i.Final)
	if len(i.States) > 0 {
		line = "left alone, it was " + string(i.States[0])
		for _, state := range i.States[1:] {
			line += ", then " + string(state)
		}
	}
	return fmt.Sprintf("%s; %s running, %s suspended", line, millis(i.Usage.Running), millis(i.Usage.Suspended))
}

// Idle leaves a sandbox alone until it expires, or for a second and a half if
// expire is false. With suspend it may be frozen first.
func (s Subject) Idle(ctx context.Context, suspend, expire bool) (Idleness, error) {
	const watch = 1500 * time.Millisecond
	r := Idleness{States: []lifecycle.State{}}
	if suspend {
		r.SuspendAfter = watch / 6
	}
	if expire {
		r.ExpireAfter = watch
	}
	err := s.with(ctx, 0, lifecycle.Options{SuspendAfter: r.SuspendAfter, ExpireAfter: r.ExpireAfter}, func(m *lifecycle.Manager) error {
		sandbox, _, err := firstCommand(ctx, m, lifecycle.Request{})
		if err != nil {
			return err
		}
		watching, stop := context.WithCancel(ctx)
		defer stop()
		if !expire {
			defer time.AfterFunc(watch, stop).Stop()
		}
		called := false
		for e := range m.Subscribe(watching) {
			if called && e.Kind == lifecycle.EventState {
				r.States = append(r.States, e.To)
			}
			called = called || e.From == lifecycle.Busy
			if e.To == lifecycle.Destroyed {
				break
			}
		}
		info := sandbox.Info()
		r.Final = info.State
		r.Usage = info.Usage
		r.Costs = m.Prices().Costs(info.Usage)
		return ctx.Err()
	})
	return r, err
}

// Budget is what a quota did to calls made all at once.
type Budget struct {
	Limit    int64 `json:"limit"`
	Tried    int   `json:"tried"`
	Admitted int   `json:"admitted"`
	// Refusal is the error that the others got.
	Refusal string           `json:"refusal"`
	Costs   []lifecycle.Cost `json:"costs"`
}

// String says what happened, in a line.
func (b Budget) String() string {
	return fmt.Sprintf("%d calls at once against a quota of %d: %d ran; then %q", b.Tried, b.Limit, b.Admitted, b.Refusal)
}

// Budget makes 20 calls at once for a tenant whose quota is 5.
func (s Subject) Budget(ctx context.Context) (Budget, error) {
	b := Budget{Limit: 5, Tried: 20}
	o := lifecycle.Options{Quota: func(string) lifecycle.Quota { return lifecycle.Quota{Calls: b.Limit} }}
	err := s.with(ctx, 0, o, func(m *lifecycle.Manager) error {
		sandbox, err := m.Acquire(ctx, lifecycle.Request{Tenant: Tenant})
		if err != nil {
			return err
		}
		errs := make([]error, b.Tried)
		var calls sync.WaitGroup
		for i := range errs {
			calls.Go(func() { _, errs[i] = run(ctx, sandbox, "true") })
		}
		calls.Wait()
		for _, err := range errs {
			if over, ok := errors.AsType[*lifecycle.QuotaError](err); ok {
				b.Refusal = over.Error()
			} else if err != nil {
				return err
			} else {
				b.Admitted++
			}
		}
		b.Costs = m.Prices().Costs(sandbox.Info().Usage)
		return nil
	})
	return b, err
}
