package experiment

import (
	"context"

	"golang.org/x/sync/semaphore"
)

const everyShare = 1 << 20

// machine lets a CPU attack have this process's work to itself: beside other
// load a quota never bites, and nothing could be concluded.
var machine = turns{semaphore.NewWeighted(everyShare)}

type turns struct{ shares *semaphore.Weighted }

func (t turns) share(ctx context.Context) (release func(), err error) { return t.take(ctx, 1) }
func (t turns) alone(ctx context.Context) (release func(), err error) { return t.take(ctx, everyShare) }

func (t turns) take(ctx context.Context, n int64) (func(), error) {
	if err := t.shares.Acquire(ctx, n); err != nil {
		return nil, err
	}
	return func() { t.shares.Release(n) }, nil
}
