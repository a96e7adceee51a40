package docker

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"blastlab/engine"
)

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
	return l.current.result()
}

// failure returns the error that says the thing cannot exist here, if a build has ended with one.
func (l *lazy[T]) failure() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.current != nil && isClosed(l.current.done) {
		return l.current.err
	}
	return nil
}

// forget has the value be built again, if it is built and stale says so.
func (l *lazy[T]) forget(stale func(T) bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if value, built := l.current.result(); built && stale(value) {
		l.current = nil
	}
}

func (a *attempt[T]) result() (value T, built bool) {
	if a != nil && isClosed(a.done) {
		return a.value, a.err == nil
	}
	return value, false
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

// lazyMap holds a lazy value for each key.
type lazyMap[K comparable, T any] struct{ values sync.Map }

func (m *lazyMap[K, T]) at(key K) *lazy[T] {
	value, _ := m.values.LoadOrStore(key, &lazy[T]{})
	return value.(*lazy[T])
}
