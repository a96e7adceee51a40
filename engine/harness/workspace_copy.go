package harness

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"blastlab/engine"
	"blastlab/engine/internal/held"
	"blastlab/engine/tree"
)

// workspaceCopy keeps the sandbox's copy of a workspace in step with the operator's.
type workspaceCopy struct {
	store   Store
	dir     string
	quota   int64
	protect bool
	held    held.List
	secrets *secrets
	// mounted names the other mounts inside the workspace, which are no part of the copy.
	mounted []string
	journal *journal

	mu sync.Mutex
	// agreed is what the sandbox held after the last push or pull.
	agreed manifest
}

// room is how many bytes of content the copy may hold.
func (s *workspaceCopy) room() int64 { return cmp.Or(s.quota, tree.DefaultMaxBytes) }

func (s *workspaceCopy) push(ctx context.Context, session *engine.Session) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var sent manifest
	var got tree.Summary
	err := pipe(func(w io.Writer) error {
		return pipe(func(w io.Writer) error {
			_, err := s.store.Pack(ctx, w, tree.Options{MaxBytes: s.quota})
			return err
		}, func(r io.Reader) (err error) {
			sent, err = s.forward(tar.NewWriter(w), r)
			return err
		})
	}, func(r io.Reader) (err error) {
		got, err = session.Unpack(ctx, r, s.dir, tree.Options{Mirror: true})
		return err
	})
	// A tmpfs counts whole pages, so it can be full before the sizes add up to the quota.
	if s.quota > 0 && err != nil && (errors.Is(err, tree.ErrTooLarge) || strings.Contains(err.Error(), "no space left")) {
		return &engine.InputError{
			Cause: "the workspace does not fit in its quota of " + engine.FormatSize(s.quota),
			Cure:  "raise it, as in --with workspace-quota=" + engine.FormatSize(4*s.quota) + ", or choose a smaller folder",
		}
	}
	if s.quota > 0 && errors.Is(err, engine.ErrSandboxGone) {
		return fmt.Errorf("copy the workspace in: %w; under a quota the copy counts against the memory cap, so raise that too", err)
	}
	if err != nil {
		return fmt.Errorf("copy the workspace in: %w", err)
	}
	for _, refusal := range got.Refused {
		if !under(s.mounted, refusal.Path) {
			delete(sent, refusal.Path)
			s.report("did not copy in", refusal)
		}
	}
	s.agreed = sent
	return nil
}

// forward copies the operator's stream, less the mounts and the secrets, and notes what it held.
func (s *workspaceCopy) forward(out *tar.Writer, in io.Reader) (manifest, error) {
	var hidden []string
	sent, err := scan(in, s.room(), func(name string, h *tar.Header) (io.Writer, error) {
		if under(s.mounted, name) || s.secrets.hides(name) {
			hidden = append(hidden, name)
			return io.Discard, nil
		}
		return out, out.WriteHeader(h)
	})
	if err != nil {
		return nil, err
	}
	for _, name := range hidden {
		delete(sent, name)
	}
	for _, name := range s.mounted {
		if err := out.WriteHeader(tree.Spare(name)); err != nil {
			return nil, err
		}
	}
	return sent, out.Close()
}

func (s *workspaceCopy) pull(ctx context.Context, session *engine.Session) (tree.Summary, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	summary, err := s.merge(ctx, session)
	for _, refusal := range summary.Refused {
		s.report("refused", refusal)
	}
	if err != nil {
		return summary, fmt.Errorf("copy the workspace out: %w", err)
	}
	return summary, nil
}

func (s *workspaceCopy) merge(ctx context.Context, session *engine.Session) (tree.Summary, error) {
	// The quota holds here too: sparse files and hard links are small only inside.
	limits := tree.Options{MaxBytes: s.quota}
	spooled := &spool{room: s.room()}
	defer spooled.close()
	agents, unread, err := list(spooled, s.room(), func(w io.Writer) (tree.Summary, error) { return session.Pack(ctx, w, s.dir, limits) })
	if err != nil {
		return tree.Summary{}, err
	}
	agents.omit(s.mounted)
	unread = slices.DeleteFunc(unread, func(r tree.Refusal) bool { return under(s.mounted, r.Path) })
	agents.assume(s.agreed, paths(unread))
	if maps.Equal(agents, s.agreed) {
		return tree.Summary{Refused: unread}, nil
	}
	// The operator's side may outgrow the quota.
	outside := tree.Options{MaxBytes: max(s.quota, tree.DefaultMaxBytes)}
	operators, hidden, err := list(io.Discard, outside.MaxBytes, func(w io.Writer) (tree.Summary, error) { return s.store.Pack(ctx, w, outside) })
	if err != nil {
		return tree.Summary{}, err
	}
	plan := planMerge(s.agreed, agents, operators, paths(hidden))
	if s.protect {
		plan.holdBack(s.held, agents, operators)
	}
	limits.Protect = s.protect
	limits.Mirror = len(plan.remove) > 0
	limits.Only = plan.remove
	var summary tree.Summary
	err = pipe(func(w io.Writer) error { return plan.write(w, spooled.reader(), s.room()) }, func(r io.Reader) (err error) {
		summary, err = s.store.Unpack(ctx, r, limits)
		return err
	})
	summary.Refused = slices.Concat(unread, plan.conflicts, summary.Refused)
	if err == nil {
		s.agreed = agents
	}
	return summary, err
}

func (s *workspaceCopy) report(what string, r tree.Refusal) {
	s.journal.record(Event{Source: SourceWorkspace, Subject: r.Path, Text: fmt.Sprintf("workspace %s %s", what, r)})
}

// list describes the stream that pack writes, and copies it to keep.
func list(keep io.Writer, room int64, pack func(io.Writer) (tree.Summary, error)) (found manifest, skipped []tree.Refusal, err error) {
	err = pipe(func(w io.Writer) error {
		summary, err := pack(w)
		skipped = summary.Refused
		return err
	}, func(r io.Reader) (err error) {
		found, err = scan(io.TeeReader(r, keep), room, nil)
		return err
	})
	return found, skipped, err
}

var errNotRead = errors.New("the reader has stopped")

// pipe runs write into read, and returns the error that came first.
func pipe(write func(io.Writer) error, read func(io.Reader) error) error {
	r, w := io.Pipe()
	written := make(chan error, 1)
	go func() {
		err := write(w)
		_ = w.CloseWithError(err)
		written <- err
	}()
	readErr := read(r)
	_ = r.CloseWithError(errNotRead)
	if err := <-written; err != nil && !errors.Is(err, errNotRead) {
		return err
	}
	return readErr
}

func paths(refusals []tree.Refusal) []string {
	names := make([]string, len(refusals))
	for i, r := range refusals {
		names[i] = r.Path
	}
	return names
}
