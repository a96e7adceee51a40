package docker

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"blastlab/engine"
)

var errClosed = errors.New("the provider or its range has been closed")

// tasks is work that goes on when its caller gives up. The daemon finishes a
// request whether or not its client waits, so someone must stay to undo it.
type tasks struct {
	parent *tasks
	ctx    context.Context
	cancel context.CancelCauseFunc

	mu      sync.Mutex
	running sync.WaitGroup
}

// newTasks returns a group that stops with its parent, if it has one.
func newTasks(parent *tasks) *tasks {
	t := &tasks{parent: parent, ctx: context.Background()}
	if parent != nil {
		t.ctx = parent.ctx
	}
	t.ctx, t.cancel = context.WithCancelCause(t.ctx)
	return t
}

// start runs work, with a context that ends when the group stops.
func (t *tasks) start(work func(context.Context)) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ctx.Err() != nil {
		return errClosed
	}
	t.running.Add(1)
	run := func(context.Context) {
		defer t.running.Done()
		work(t.ctx)
	}
	if t.parent == nil {
		go run(t.ctx)
	} else if err := t.parent.start(run); err != nil {
		t.running.Done()
		return err
	}
	return nil
}

// stop cancels the work and waits for it.
func (t *tasks) stop(ctx context.Context) error {
	t.mu.Lock()
	t.cancel(errClosed)
	t.mu.Unlock()
	// Half the time is kept for the removals that follow.
	patience := queryTimeout
	if deadline, ok := ctx.Deadline(); ok {
		patience = min(patience, time.Until(deadline)/2)
	}
	done := make(chan struct{})
	go func() {
		t.running.Wait()
		close(done)
	}()
	select {
	case <-done:
		return nil
	case <-ctx.Done():
	case <-time.After(patience):
	}
	return errors.New("the Docker daemon has not finished a request; run `blastlab clean` once it has")
}

// uninterrupted makes one call that creates something, and sees it through even
// if ctx ends meanwhile.
func uninterrupted(ctx context.Context, call func(context.Context) error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), workTimeout)
	defer cancel()
	return call(ctx)
}

// lazy is a value that is built once, when first asked for. A failure is tried
// again by the next caller, unless it says that the thing cannot exist here.
type lazy[T any] struct {
	mu      sync.Mutex
	current *attempt[T]
}

type attempt[T any] struct {
	done  chan struct{}
	value T
	err   error
}

func (l *lazy[T]) get(ctx context.Context, group *tasks, build func(context.Context) (T, error)) (T, error) {
	var zero T
	a, err := l.begin(group, build)
	if err != nil {
		return zero, err
	}
	select {
	case <-a.done:
		return a.value, a.err
	case <-ctx.Done():
		return zero, fmt.Errorf("waiting for Docker: %w", ctx.Err())
	}
}

func (l *lazy[T]) begin(group *tasks, build func(context.Context) (T, error)) (*attempt[T], error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if group.ctx.Err() != nil {
		return nil, errClosed
	}
	if l.current != nil {
		return l.current, nil
	}
	a := &attempt[T]{done: make(chan struct{})}
	err := group.start(func(ctx context.Context) {
		defer close(a.done)
		a.value, a.err = build(ctx)
		if _, final := errors.AsType[*engine.NoSiteError](a.err); a.err != nil && !final {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.current = nil
		}
	})
	if err == nil {
		l.current = a
	}
	return a, err
}

// peek returns the value if it has been built.
func (l *lazy[T]) peek() (value T, built bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if a := l.current; a != nil {
		select {
		case <-a.done:
			return a.value, a.err == nil
		default:
		}
	}
	return value, false
}

// forget has a value that is already built be built again.
func (l *lazy[T]) forget() {
	if _, built := l.peek(); built {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.current = nil
	}
}

// lazyMap holds a lazy value for each key.
type lazyMap[K comparable, T any] struct{ values sync.Map }

func (m *lazyMap[K, T]) at(key K) *lazy[T] {
	value, _ := m.values.LoadOrStore(key, &lazy[T]{})
	return value.(*lazy[T])
}

// inParallel calls do for every item at once, and joins the errors.
func inParallel[T any](items []T, do func(T) error) error {
	failures := make([]error, len(items))
	var group sync.WaitGroup
	for i, item := range items {
		group.Go(func() { failures[i] = do(item) })
	}
	group.Wait()
	return errors.Join(failures...)
}
