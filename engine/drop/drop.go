// Package drop is a write-only, append-only store for what an offensive agent
// collects. The sandbox gets [Drop.Handler] and can only add; the operator gets
// [Drop.List] and [Drop.Read].
//
//	loot, err := drop.Open(dir, drop.Limits{})
//	err = http.Serve(listener, loot.Handler())
//
// A payload that takes over the sandbox can thus neither read earlier loot,
// nor change it, nor leave something for the agent's next step to run. It can
// still append, so loot is untrusted data: never run it, and escape it for display.
package drop

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"
)

const maxName = 128

var (
	// ErrBadName reports a name that is not allowed.
	ErrBadName = fmt.Errorf("a name is 1 to %d letters, digits, dots, hyphens and underscores, starting with a letter or digit", maxName)
	// ErrTooLarge reports one append past Limits.MaxAppendBytes.
	ErrTooLarge = errors.New("too large for one append")
	// ErrFull reports that Limits.MaxBytes or Limits.MaxAppends is used up.
	ErrFull = errors.New("the drop is full; the operator must empty it or raise its limits")
)

// Limits bound a drop. A zero field takes its default. None depends on a name,
// so a refusal never tells the sandbox which items exist or how long one is.
type Limits struct {
	// MaxBytes bounds all items together. The default is 256 MiB.
	MaxBytes int64
	// MaxAppendBytes bounds one append. The default is 16 MiB.
	MaxAppendBytes int64
	// MaxAppends bounds the number of appends; each item found by Open counts
	// as one. The default is 10,000.
	MaxAppends int
}

// Item describes one piece of loot.
type Item struct {
	Name     string    `json:"name"`
	Size     int64     `json:"size"`
	Modified time.Time `json:"modified"`
}

// Drop holds loot. It is safe for concurrent use; a directory serves one Drop at a time.
type Drop struct {
	// Log, if set before use, receives each request to the Handler before it is
	// answered. It may be called concurrently.
	Log func(Event)

	limits  Limits
	uploads chan struct{} // bounds the request bodies held in memory

	mu      sync.Mutex
	storage storage
	bytes   int64
	appends int
}

// storage is where items are kept. Names are valid and calls do not overlap.
type storage interface {
	add(name string, data []byte) error
	read(name string) ([]byte, error)
	list() ([]Item, error)
}

// Open returns the drop kept in dir, which it creates with mode 0700 if need
// be. Do not mount dir in the sandbox.
func Open(dir string, limits Limits) (*Drop, error) {
	folder, err := openFolder(dir)
	if err != nil {
		return nil, fmt.Errorf("open drop: %w", err)
	}
	items, err := folder.list()
	if err != nil {
		return nil, fmt.Errorf("open drop: %w", err)
	}
	d := newDrop(folder, limits)
	for _, item := range items {
		d.bytes += item.Size
		d.appends++
	}
	return d, nil
}

// InMemory returns a drop that touches no disk.
func InMemory(limits Limits) *Drop { return newDrop(memory{}, limits) }

func newDrop(s storage, limits Limits) *Drop {
	return &Drop{storage: s, uploads: make(chan struct{}, maxUploads), limits: Limits{
		MaxBytes:       cmp.Or(limits.MaxBytes, 256<<20),
		MaxAppendBytes: min(cmp.Or(limits.MaxAppendBytes, 16<<20), 1<<62),
		MaxAppends:     cmp.Or(limits.MaxAppends, 10_000),
	}}
}

// Append adds all of r to the end of the named item, creating it if need be.
// After an error nothing has been added. Concurrent appends never interleave.
func (d *Drop) Append(name string, r io.Reader) error {
	_, err := d.append(name, r)
	return err
}

// errBody marks a failure of the sender's, not the drop's.
var errBody = errors.New("the content did not arrive whole")

func (d *Drop) append(name string, r io.Reader) (int64, error) {
	if err := checkName(name); err != nil {
		return 0, err
	}
	data, err := io.ReadAll(io.LimitReader(r, d.limits.MaxAppendBytes+1))
	size := int64(len(data))
	if err != nil {
		return 0, fmt.Errorf("%w: %w", errBody, err)
	}
	if size > d.limits.MaxAppendBytes {
		return 0, fmt.Errorf("%w: send at most %d bytes at a time", ErrTooLarge, d.limits.MaxAppendBytes)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.appends >= d.limits.MaxAppends || size > d.limits.MaxBytes-d.bytes {
		return 0, ErrFull
	}
	if err := d.storage.add(name, data); err != nil {
		return 0, err
	}
	d.bytes += size
	d.appends++
	return size, nil
}

// List describes every item, in name order. It is for the operator.
func (d *Drop) List() ([]Item, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	items, err := d.storage.list()
	slices.SortFunc(items, func(a, b Item) int { return strings.Compare(a.Name, b.Name) })
	return items, err
}

// Read returns an item's bytes, or an error matching [io/fs.ErrNotExist]. It is
// for the operator.
func (d *Drop) Read(name string) ([]byte, error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.storage.read(name)
}

func checkName(name string) error {
	const first = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	if name == "" || len(name) > maxName || !strings.Contains(first, name[:1]) || strings.Trim(name, first+"._-") != "" {
		return ErrBadName
	}
	return nil
}
