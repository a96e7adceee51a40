package docker

import (
	"context"
	"errors"
	"sync"
	"time"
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
