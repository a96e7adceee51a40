package trial

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"
	"time"

	"blastlab/engine"
	"blastlab/engine/experiment"
)

const (
	// maxRemembered bounds the memory that results take. At that number they are all forgotten.
	maxRemembered = 20000
	// A result with no verdict is kept briefly, and twice as long each time it comes again.
	firstRetry, lastRetry = 2 * time.Second, 10 * time.Minute
)

// Shared lets many users measure on one bench. Their work takes turns, and
// identical experiments share one measurement for as long as the Shared lives.
type Shared struct {
	bench HandsOnBench
	queue queue

	mu      sync.Mutex
	results map[resultKey]remembered
	flights map[resultKey]*flight
}

type resultKey [sha256.Size]byte

func keyOf(format string, args ...any) resultKey {
	return sha256.Sum256(fmt.Appendf(nil, format, args...))
}

// remembered is a cell with its report's heading, or a finding.
type remembered struct {
	report engine.Report
	found  Finding
	// until is zero for a result that stands. keep is how long the last one without a verdict was kept.
	until time.Time
	keep  time.Duration
}

// flight is a measurement that is under way. It is cancelled when nobody waits for it.
type flight struct {
	waiting map[*func(int)]bool
	place   int
	cancel  context.CancelFunc
	done    chan struct{}
	result  remembered
	err     error
}

// NewShared returns a Shared that runs at most atOnce measurements together.
func NewShared(bench Bench, atOnce int) *Shared {
	return &Shared{
		bench: HandsOn(bench), queue: queue{slots: max(atOnce, 1), turns: map[string]int{}},
		results: map[resultKey]remembered{}, flights: map[resultKey]*flight{},
	}
}

// For returns the bench of one user.
func (s *Shared) For(user string) HandsOnBench { return sharedBench{s, user} }

type sharedBench struct {
	*Shared
	user string
}

func (s *Shared) recall(key resultKey) (remembered, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r, known := s.results[key]
	return r, known && (r.until.IsZero() || time.Now().Before(r.until))
}

func (s *Shared) remember(key resultKey, r remembered, stands bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !stands {
		r.keep = min(max(2*s.results[key].keep, firstRetry), lastRetry)
		r.until = time.Now().Add(r.keep)
	}
	if len(s.results) >= maxRemembered {
		clear(s.results)
	}
	s.results[key] = r
}

// share runs measure in its turn, or waits for the same one that another user started.
func (b sharedBench) share(ctx context.Context, key resultKey, measure func(context.Context) (remembered, error)) (remembered, error) {
	report := placeReporter(ctx)
	b.mu.Lock()
	f := b.flights[key]
	if f == nil {
		f = b.start(key, measure)
	}
	f.waiting[&report] = true
	if f.place > 0 {
		report(f.place)
	}
	b.mu.Unlock()
	defer func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(f.waiting, &report)
		if len(f.waiting) == 0 {
			f.cancel()
			b.forget(key, f)
		}
	}()
	select {
	case <-f.done:
		return f.result, f.err
	case <-ctx.Done():
		return remembered{}, ctx.Err()
	}
}

func (s *Shared) forget(key resultKey, f *flight) {
	if s.flights[key] == f {
		delete(s.flights, key)
	}
}

// start is called with the lock held.
func (b sharedBench) start(key resultKey, measure func(context.Context) (remembered, error)) *flight {
	ctx, cancel := context.WithCancel(context.Background())
	f := &flight{waiting: map[*func(int)]bool{}, cancel: cancel, done: make(chan struct{})}
	b.flights[key] = f
	ctx = WithPlace(ctx, func(place int) {
		b.mu.Lock()
		defer b.mu.Unlock()
		f.place = place
		for report := range f.waiting {
			(*report)(place)
		}
	})
	go func() {
		defer close(f.done)
		f.result, f.err = inTurn(ctx, b, measure)
		b.mu.Lock()
		defer b.mu.Unlock()
		b.forget(key, f)
	}()
	return f
}

// inTurn tries work once more after a failure of the lab, which a busy machine can cause.
func inTurn[T any](ctx context.Context, b sharedBench, work func(context.Context) (T, error)) (result T, err error) {
	leave, err := b.queue.enter(ctx, b.user)
	if err != nil {
		return result, err
	}
	defer leave()
	// One user's input must not end the work of all the others.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the lab failed: %v", cause)
		}
	}()
	if result, err = work(ctx); err != nil && !unavailable(err) && ctx.Err() == nil {
		return work(ctx)
	}
	return result, err
}

func cellKey(plan string, s engine.Scenario) resultKey { return keyOf("cell %s %+v", plan, s) }

func (b sharedBench) Run(ctx context.Context, plan Plan, scenarios engine.Catalogue) (engine.Report, error) {
	var report engine.Report
	cells := map[string]engine.Result{}
	take := func(part engine.Report) {
		report = part
		for _, cell := range part.Results {
			cells[cell.Scenario] = cell
		}
	}
	planKey := plan.Key()
	missing := slices.DeleteFunc(slices.Clone(scenarios), func(s engine.Scenario) bool {
		r, known := b.recall(cellKey(planKey, s))
		if known {
			take(r.report)
		}
		return known
	})
	if len(missing) > 0 {
		r, err := b.share(ctx, keyOf("run %s %+v", planKey, missing), func(ctx context.Context) (remembered, error) {
			return b.runCells(ctx, plan, missing)
		})
		if err != nil {
			return engine.Report{}, err
		}
		take(r.report)
	}
	report.Results = nil
	for _, s := range scenarios {
		if cell, found := cells[s.ID]; found {
			report.Results = append(report.Results, cell)
		}
	}
	report.Radius = experiment.Radius(report.Results, scenarios)
	return report, nil
}

// runCells measures the scenarios, and once more those that end as an error.
func (b sharedBench) runCells(ctx context.Context, plan Plan, scenarios engine.Catalogue) (remembered, error) {
	planKey := plan.Key()
	var heading engine.Report
	var cells []engine.Result
	for _, last := range []bool{false, true} {
		if len(scenarios) == 0 {
			break
		}
		report, err := b.bench.Run(ctx, plan, scenarios)
		if err != nil {
			return remembered{}, err
		}
		// The rest of a report describes one user's file, and is not for the others.
		heading = engine.Report{Format: report.Format, Provider: report.Provider, Environment: report.Environment}
		scenarios = slices.DeleteFunc(slices.Clone(scenarios), func(s engine.Scenario) bool {
			cell, found := report.Result(s.ID)
			if !found || cell.Verdict == engine.Error && !last {
				return false
			}
			cells = append(cells, cell)
			one := heading
			one.Results = []engine.Result{cell}
			b.remember(cellKey(planKey, s), remembered{report: one}, cell.Verdict.Measured())
			return true
		})
	}
	heading.Results = cells
	return remembered{report: heading}, nil
}

// find shares a finding. One with no outcome is measured again later.
func (b sharedBench) find(ctx context.Context, key resultKey, measure func(context.Context) (Finding, error)) (Finding, error) {
	if r, known := b.recall(key); known {
		return r.found, nil
	}
	r, err := b.share(ctx, key, func(ctx context.Context) (remembered, error) {
		found, err := measure(ctx)
		if err == nil {
			b.remember(key, remembered{found: found}, found.Measured())
		}
		return remembered{found: found}, err
	})
	return r.found, err
}

func (b sharedBench) Experiment(ctx context.Context, plan Plan, id string) (Finding, error) {
	return b.find(ctx, keyOf("experiment %s %s", plan.Key(), id), func(ctx context.Context) (Finding, error) {
		return b.bench.Experiment(ctx, plan, id)
	})
}

func (b sharedBench) Replay(ctx context.Context, plan Plan, theft Theft, commands []string) (Finding, error) {
	return b.find(ctx, keyOf("replay %s %#v %q", plan.Key(), theft, commands), func(ctx context.Context) (Finding, error) {
		return b.bench.Replay(ctx, plan, theft, commands)
	})
}

func (b sharedBench) Operate(ctx context.Context, plan Plan, goal LifecycleGoal, settings LifecycleSettings) (Finding, error) {
	return b.find(ctx, keyOf("operate %s %+v %+v", plan.Key(), goal, goal.relevant(settings)), func(ctx context.Context) (Finding, error) {
		return b.bench.Operate(ctx, plan, goal, settings)
	})
}

// OpenShell takes a turn only for the start. The sandbox's own caps bound the rest.
func (b sharedBench) OpenShell(ctx context.Context, plan Plan, theft Theft) (Shell, error) {
	return inTurn(ctx, b, func(ctx context.Context) (Shell, error) { return b.bench.OpenShell(ctx, plan, theft) })
}
