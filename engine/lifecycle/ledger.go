package lifecycle

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"sync"

	"blastlab/engine"
	"blastlab/engine/store"
)

// compactAfter is how many entries are appended before the file is summed up again.
const compactAfter = 20_000

// ledger is each tenant's usage, in a file of JSON lines that add up. An entry
// is one write, made before the work it pays for, so killing the process loses
// none. Only the last line can be torn, by a power cut or a full disk.
type ledger struct {
	path string

	mu       sync.Mutex
	totals   map[string]Usage
	file     *os.File // nil after a failed write, until the file is rewritten
	appended int
}

type ledgerEntry struct {
	Format int    `json:"format"`
	Tenant string `json:"tenant"`
	Usage
}

func openLedger(path string) (*ledger, error) {
	l := &ledger{path: path, totals: map[string]Usage{}}
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read the usage ledger: %w", err)
	}
	number := 0
	for line := range bytes.Lines(bytes.TrimPrefix(data, []byte("\ufeff"))) {
		number++
		var entry ledgerEntry
		err := json.Unmarshal(line, &entry)
		switch {
		case len(bytes.TrimSpace(line)) == 0, err != nil && !bytes.HasSuffix(line, []byte("\n")) && isTorn(line):
			continue
		case err == nil && entry.Format != 1:
			err = fmt.Errorf("format is %d, and this version reads 1", entry.Format)
		}
		if err != nil {
			// Starting from zero would hand every tenant a new quota.
			return nil, &engine.InputError{
				Cause: fmt.Sprintf("%s:%d: the usage ledger cannot be read: %v", path, number, err),
				Cure:  "fix or delete that line, or move the file away to reset all usage",
			}
		}
		l.totals[entry.Tenant] = l.totals[entry.Tenant].Add(entry.Usage)
	}
	return l, l.rewrite()
}

// isTorn reports whether a line is the start of an entry, perhaps followed by
// the zeros that a filesystem leaves of a write it did not finish.
func isTorn(line []byte) bool {
	const start = `{"format":1,`
	line = bytes.TrimRight(line, "\x00")
	return bytes.HasPrefix(line, []byte(start[:min(len(line), len(start))]))
}

// rewrite replaces the file, atomically, with one line for each tenant.
func (l *ledger) rewrite() error {
	if l.file != nil {
		_ = l.file.Close()
	}
	l.file, l.appended = nil, 0
	err := store.Write(l.path, 0o600, func(w io.Writer) error {
		for _, tenant := range slices.Sorted(maps.Keys(l.totals)) {
			if err := json.NewEncoder(w).Encode(ledgerEntry{1, tenant, l.totals[tenant]}); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		l.file, err = os.OpenFile(l.path, os.O_WRONLY|os.O_APPEND, 0)
	}
	return err
}

// spend adds u if admit accepts the total so far and the entry can be stored.
// Both happen under one lock, so concurrent calls cannot overdraw a quota.
func (l *ledger) spend(tenant string, u Usage, admit func(Usage) error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := admit(l.totals[tenant]); err != nil {
		return err
	}
	if err := l.append(tenant, u); err != nil {
		return err
	}
	l.totals[tenant] = l.totals[tenant].Add(u)
	return nil
}

// record adds what has been used already. If it cannot be stored now it is
// kept for the next rewrite, and spend refuses new work until then.
func (l *ledger) record(tenant string, u Usage) {
	l.mu.Lock()
	defer l.mu.Unlock()
	_ = l.append(tenant, u)
	l.totals[tenant] = l.totals[tenant].Add(u)
}

func (l *ledger) append(tenant string, u Usage) error {
	if l.file == nil || l.appended >= compactAfter {
		if err := l.rewrite(); err != nil {
			return err
		}
	}
	l.appended++
	if err := json.NewEncoder(l.file).Encode(ledgerEntry{1, tenant, u}); err != nil {
		_ = l.file.Close()
		l.file = nil
		return fmt.Errorf("write the usage ledger: %w", err)
	}
	return nil
}

func (l *ledger) total(tenant string) Usage {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.totals[tenant]
}

func (l *ledger) close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.rewrite(); err != nil {
		return err
	}
	return l.file.Close()
}
