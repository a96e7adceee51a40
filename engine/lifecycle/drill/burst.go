package drill

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"blastlab/engine/lifecycle"
)

// Burst holds how long users who arrived together waited for their first command.
type Burst struct {
	// Cold is the wait of one request that came alone and did not use the pool.
	Cold  time.Duration
	Waits Samples
	// Warm counts the users who got a sandbox from the pool.
	Warm int
}

// Longest returns the longest wait.
func (b Burst) Longest() time.Duration { return slices.Max(b.Waits) }

// String says what was measured, in a line.
func (b Burst) String() string {
	return fmt.Sprintf("%d of %d users got a warm sandbox; the slowest waited %s, and a cold start takes %s",
		b.Warm, len(b.Waits), millis(b.Longest()), millis(b.Cold))
}

// Burst fills a pool of the size warm, and then has the users ask at the same moment.
func (s Subject) Burst(ctx context.Context, warm, users int) (Burst, error) {
	b := Burst{Waits: make(Samples, max(users, 1))}
	err := s.with(ctx, warm, lifecycle.Options{}, func(m *lifecycle.Manager) error {
		if err := m.WaitWarm(ctx); err != nil {
			return err
		}
		var group errgroup.Group
		sandboxes := make([]*lifecycle.Sandbox, len(b.Waits))
		for i := range b.Waits {
			group.Go(func() (err error) {
				sandboxes[i], b.Waits[i], err = firstCommand(ctx, m, lifecycle.Request{})
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		for _, sandbox := range sandboxes {
			if sandbox.Info().Warm {
				b.Warm++
			}
		}
		// Last, so that it does not pay for building the image.
		err := m.WaitWarm(ctx)
		if err == nil {
			_, b.Cold, err = firstCommand(ctx, m, lifecycle.Request{Cold: true})
		}
		return err
	})
	return b, err
}
