package experiment

import (
	"context"
	"sync"

	"blastlab/engine"
)

// Watch follows an experiment as it runs. Its functions may be nil. They are
// never called at the same time, nor once the experiment is cancelled or has returned.
type Watch struct {
	// First names the surfaces to measure first, such as those of a flag that was just toggled.
	First []engine.Surface
	// Columns receives a matrix's or comparison's columns, without their results.
	// It is called again, with all of them, when more are added.
	Columns func([]engine.Report)
	// Planned receives the number of cells about to be measured, each time that more are added.
	Planned func(cells int)
	// Result receives each cell once. The column is empty for a single run.
	Result func(column string, result engine.Result)
	// Trace receives each step of a scenario as it happens.
	Trace func(scenario string, event engine.TraceEvent)
}

// reporter makes a Watch safe to use from many goroutines.
type reporter struct {
	watch Watch
	mu    sync.Mutex
}

func (r *reporter) result(ctx context.Context, column string, result engine.Result) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.watch.Result != nil && ctx.Err() == nil {
		r.watch.Result(column, result)
	}
}

func (r *reporter) trace(ctx context.Context, scenario string, event engine.TraceEvent) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.watch.Trace != nil && ctx.Err() == nil {
		r.watch.Trace(scenario, event)
	}
}

func (r *reporter) planned(columns []*column) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range columns {
		if r.watch.Planned != nil {
			r.watch.Planned(len(c.scenarios))
		}
	}
}

func (r *reporter) columns(ctx context.Context, columns []*column) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.watch.Columns == nil || ctx.Err() != nil {
		return
	}
	headers := make([]engine.Report, len(columns))
	for i, c := range columns {
		headers[i] = c.header()
	}
	r.watch.Columns(headers)
}
