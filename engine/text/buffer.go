package text

import "sync"

// Buffer is a writer that keeps at most Limit bytes of output. It is safe to
// use from many goroutines.
type Buffer struct {
	Limit int
	// KeepEnd keeps the last bytes in place of the first.
	KeepEnd bool
	// Overflow, if set, is the error of a write past the limit.
	Overflow error

	mu        sync.Mutex
	kept      []byte
	truncated bool
}

func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	room := b.Limit - len(b.kept)
	b.truncated = b.truncated || len(p) > room
	if b.KeepEnd {
		b.kept = append(b.kept, p...)
		b.kept = b.kept[max(0, len(b.kept)-b.Limit):]
	} else {
		b.kept = append(b.kept, p[:min(len(p), room)]...)
	}
	if b.truncated && b.Overflow != nil {
		return min(len(p), room), b.Overflow
	}
	return len(p), nil
}

// Bytes returns what was kept, and whether more was written.
func (b *Buffer) Bytes() (kept []byte, truncated bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.kept, b.truncated
}

func (b *Buffer) String() string {
	kept, _ := b.Bytes()
	return string(kept)
}
