package experiment

import (
	"context"

	"golang.org/x/sync/semaphore"
)

const everyShare = 1 << 20

// cpuLock lets a CPU attack have this process's work to itself: beside other
// load a quota is never reached, and nothing could be concluded.
var cpuLock = sharedLock{semaphore.NewWeighted(everyShare)}

type sharedLock struct{ shares *semaphore.Weighted }

func (t sharedLock) share(ctx context.Context) (release func(), err error) { return t.take(ctx, 1) }
func (t sharedLock) alone(ctx context.Context) (release func(), err error) {
	return t.take(ctx, everyShare)
}

func (t sharedLock) take(ctx context.Context, n int64) (func(), error) {
	if err := t.shares.Acquire(ctx, n); err != nil {
		return nil, err
	}
	return func() { t.shares.Release(n) }, nil
}
