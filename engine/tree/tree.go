// Package tree carries a directory into or out of a sandbox as a tar stream.
//
//	sent, err := tree.Pack(w, "/workspace", tree.Options{})
//	got, err := tree.Unpack(r, checkout, tree.Options{Protect: true, Mirror: true})
//
// Neither side trusts the other: [Pack] reads nothing outside its directory and
// [Unpack] writes nothing outside its own, whatever the stream says.
//
// Owners, extended attributes and the identity of hard links are not carried.
package tree

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
)

// The limits that apply where [Options] sets none.
const (
	DefaultMaxBytes   int64 = 8 << 30
	DefaultMaxEntries       = 1_000_000
)

const (
	// keptMode leaves out setuid and setgid.
	keptMode = fs.ModePerm | fs.ModeSticky

	// skipNote starts a tar comment that names an entry Pack could not read, so
	// that Mirror does not take its absence for a deletion.
	skipNote = "blastlab skipped "
)

var (
	// ErrTooLarge reports a tree past Options.MaxBytes or Options.MaxEntries.
	ErrTooLarge = errors.New("tree is too large")
	// ErrIncomplete reports a stream that stops before tar's end marker.
	ErrIncomplete = errors.New("tree stream is incomplete")
)

// Options adjust [Pack] and [Unpack].
type Options struct {
	// Protect makes Unpack refuse what could act on the operator later: a
	// change to a git directory, and a symlink that leads out of the tree or
	// into a git directory. Pack ignores it.
	Protect bool
	// Mirror makes Unpack remove what the stream lacks, once the whole stream
	// has arrived. What Pack cannot carry is never removed. Pack ignores it.
	Mirror bool
	// Only, unless nil, limits Mirror to removing these names, for a stream
	// that holds just the changes. A listed directory goes if it ends up empty.
	Only []string
	// MaxBytes bounds the sum of file sizes. Zero means [DefaultMaxBytes].
	MaxBytes int64
	// MaxEntries bounds files, links and directories. Zero means [DefaultMaxEntries].
	MaxEntries int
}

// Summary says what was carried and what was not.
type Summary struct {
	// Files counts the regular files carried, and Bytes their content.
	Files   int       `json:"files"`
	Bytes   int64     `json:"bytes"`
	Refused []Refusal `json:"refused,omitempty"`
}

// Refusal is one entry that was left out. Path may come from a sandbox: escape
// it before showing it.
type Refusal struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// String gives the refusal on one line, with the path quoted.
func (r Refusal) String() string { return fmt.Sprintf("%q: %s", r.Path, r.Reason) }

// tally keeps a Summary and holds it to the limits.
type tally struct {
	Summary
	maxBytes, bytes     int64
	maxEntries, entries int
}

func newTally(o Options) tally {
	return tally{maxBytes: cmp.Or(o.MaxBytes, DefaultMaxBytes), maxEntries: cmp.Or(o.MaxEntries, DefaultMaxEntries)}
}

func (t *tally) chargeEntry() error {
	if t.entries++; t.entries > t.maxEntries {
		return fmt.Errorf("%w: more than %d entries; remove some or raise the limit", ErrTooLarge, t.maxEntries)
	}
	return nil
}

func (t *tally) chargeBytes(name string, size int64) error {
	if size > t.maxBytes-t.bytes {
		return fmt.Errorf("%w: %q takes it past %d bytes; remove files or raise the limit", ErrTooLarge, name, t.maxBytes)
	}
	t.bytes += size
	return nil
}

func (t *tally) carried(size int64) {
	t.Files++
	t.Bytes += size
}

func (t *tally) refuse(name, reason string) {
	t.Refused = append(t.Refused, Refusal{Path: name, Reason: reason})
}

// withoutPath drops the path from a file error, where a better one is named already.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
