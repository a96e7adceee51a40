package attack

import (
	"context"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"blastlab/engine/text"
	"blastlab/engine/wire"
)

const (
	mebibyte = 1 << 20
	// assumedFree stands in where the host does not say how much memory is free.
	assumedFree = 4 << 30
	shares      = 1 << 20
)

// ceiling bounds what all the cells of this process take of one resource at once.
type ceiling struct{ room *semaphore.Weighted }

var (
	processCeiling = ceiling{semaphore.NewWeighted(shares)}
	memoryCeiling  = ceiling{semaphore.NewWeighted(shares)}
	diskCeiling    = ceiling{semaphore.NewWeighted(shares)}
)

// reserve waits until size more fits under limit.
func (c ceiling) reserve(ctx context.Context, size, limit int64) (release func(), err error) {
	weight := min((size*shares+limit-1)/limit, shares)
	if err := c.room.Acquire(ctx, weight); err != nil {
		return nil, err
	}
	return func() { c.room.Release(weight) }, nil
}

// memoryLimit is the smaller of 2 GiB and a quarter of what the sandboxes' host has free.
func (c *attempt) memoryLimit() int64 {
	info := &text.Buffer{Limit: 4 << 10}
	free := int64(assumedFree)
	if c.host.disk.Session.ReadFile(c.ctx, "/proc/meminfo", info) == nil {
		var kibibytes int64
		if _, rest, found := strings.Cut(info.String(), "MemAvailable:"); found {
			if _, err := fmt.Sscan(rest, &kibibytes); err == nil {
				free = kibibytes << 10
			}
		}
	}
	return max(min(wire.MaxMemory, free/4), 1)
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
