package ui

import (
	"context"
	"fmt"
	"maps"
	"runtime/debug"
	"sync"
	"time"
)

// Job is a slot for background work, of which only the newest counts. The zero
// value is idle.
type Job struct {
	// Light marks work that mostly waits, so that it does not count for [Env.Busy].
	Light bool

	current *attempt
}

type attempt struct{ cancel context.CancelFunc }

// Running reports whether the job's work has yet to return.
func (j *Job) Running() bool { return j.current != nil }

// Cancel ends the job's context. Nothing it has posted or will post is applied.
func (j *Job) Cancel() {
	if j.current != nil {
		j.current.cancel()
		j.current = nil
	}
}

// Post hands a change to the interface's goroutine. It never blocks, and may be
// called from any goroutine until the work returns.
type Post func(apply func())

// Start cancels what the job was doing and runs work on a new goroutine. Work
// must touch the screen only inside the functions that it posts. On quitting,
// its context ends and it is waited for, so it can defer its own clean-up.
func (e *Env) Start(job *Job, work func(ctx context.Context, post Post)) {
	job.Cancel()
	if e.jobs.ctx.Err() != nil {
		return
	}
	ctx, cancel := context.WithCancel(e.jobs.ctx)
	this := &attempt{cancel}
	job.current = this
	e.started[job] = true
	post := func(apply func()) {
		e.jobs.post(func() {
			if job.current == this {
				apply()
			}
		})
	}
	e.jobs.running.Go(func() {
		defer post(job.Cancel)
		defer func() {
			// Raised again where the terminal can be restored first.
			if cause := recover(); cause != nil {
				report := fmt.Sprintf("%v\n\n%s", cause, debug.Stack())
				e.jobs.post(func() { panic(report) })
			}
		}()
		work(ctx, post)
	})
}

// After calls then on the interface's goroutine once the time has passed, unless the job is cancelled.
func (e *Env) After(job *Job, wait time.Duration, then func()) {
	job.Light = true
	e.Start(job, func(ctx context.Context, post Post) {
		select {
		case <-ctx.Done():
		case <-time.After(wait):
			post(func() {
				job.Cancel()
				then()
			})
		}
	})
}

// Busy reports whether any job but this one is at work.
func (e *Env) Busy(except *Job) bool {
	maps.DeleteFunc(e.started, func(job *Job, _ bool) bool { return !job.Running() })
	for job := range e.started {
		if job != except && !job.Light {
			return true
		}
	}
	return false
}

// OnSettle adds a function to call after each key, and after each batch of posts.
func (e *Env) OnSettle(listener func()) { e.settlers = append(e.settlers, listener) }

// Settle calls the functions given to OnSettle.
func (e *Env) Settle() {
	for _, listener := range e.settlers {
		listener()
	}
}

// Posted is signalled when Apply has something to do.
func (e *Env) Posted() <-chan struct{} { return e.jobs.posted }

// Apply runs all that was posted, in order, so that a burst costs one frame.
func (e *Env) Apply() {
	e.jobs.mu.Lock()
	queue := e.jobs.queue
	e.jobs.queue = nil
	e.jobs.mu.Unlock()
	for _, apply := range queue {
		apply()
	}
	e.Settle()
}

// Stop cancels every job, and refuses new ones. The function it returns waits
// for them, and may be called on any goroutine.
func (e *Env) Stop() (wait func()) {
	e.jobs.stop()
	return e.jobs.running.Wait
}

type jobs struct {
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
	posted  chan struct{}

	mu    sync.Mutex
	queue []func()
}

func newJobs() *jobs {
	j := &jobs{posted: make(chan struct{}, 1)}
	j.ctx, j.stop = context.WithCancel(context.Background())
	return j
}

func (j *jobs) post(apply func()) {
	j.mu.Lock()
	j.queue = append(j.queue, apply)
	j.mu.Unlock()
	select {
	case j.posted <- struct{}{}:
	default:
	}
}
