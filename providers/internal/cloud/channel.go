package cloud

import (
	"io"
	"sync"
)

const (
	// maxPending is how much may wait to be sent before a Write blocks.
	maxPending = 512 << 10
	headSize   = 2 * maxQuote
)

// channel is the probe's byte stream. A write to a remote process costs a round
// trip, so writes return at once, and all that gathers during one trip shares the next.
type channel struct {
	Process

	mu      sync.Mutex
	changed *sync.Cond
	pending []byte
	err     error
}

func newChannel(process Process) *channel {
	c := &channel{Process: process}
	c.changed = sync.NewCond(&c.mu)
	go c.send()
	return c
}

func (c *channel) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.err == nil && len(c.pending) >= maxPending {
		c.changed.Wait()
	}
	if c.err != nil {
		return 0, c.err
	}
	c.pending = append(c.pending, p...)
	c.changed.Broadcast()
	return len(p), nil
}

func (c *channel) Close() error { return c.end(io.ErrClosedPipe) }

func (c *channel) send() {
	for batch := c.take(); batch != nil; batch = c.take() {
		if _, err := c.Process.Write(batch); err != nil {
			// The bytes may or may not have arrived, so the stream cannot go on.
			_ = c.end(err)
		}
	}
}

// take waits for bytes to send, and returns nil once the channel has ended.
func (c *channel) take() []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.err == nil && len(c.pending) == 0 {
		c.changed.Wait()
	}
	if c.err != nil {
		return nil
	}
	batch := c.pending
	c.pending = nil
	c.changed.Broadcast()
	return batch
}

func (c *channel) end(cause error) error {
	c.mu.Lock()
	first := c.err == nil
	if first {
		c.err = cause
		c.changed.Broadcast()
	}
	c.mu.Unlock()
	if !first {
		return nil
	}
	return c.Process.Close()
}
