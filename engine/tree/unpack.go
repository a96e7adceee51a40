package tree

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"

	"blastlab/engine/internal/filename"
	"blastlab/engine/internal/protect"
)

const (
	reasonSpecial     = "is a socket, device or fifo"
	reasonSkipped     = "was left out by the sender"
	reasonThroughLink = "is under a symlink or a file"
	reasonOccupied    = "would replace a directory that is not empty"
	reasonHardLink    = "is a hard link to something that is not a file of this stream"
	reasonBadTarget   = "is a symlink with an empty or overlong target"
)

// Unpack writes the tar stream r into dir, which it creates if need be, and
// reads no further than the end marker.
//
// It never writes outside dir or through a symlink, never changes an owner or
// dir's own mode, and strips setuid and setgid. Each file is replaced
// atomically; one that is unchanged is not touched. Zeros become holes. An entry that cannot be
// taken safely is listed in Summary.Refused and is not an error.
//
// After an error, files that had arrived whole stay; no symlink has been made
// and Mirror has removed nothing unless the stream was complete.
func Unpack(r io.Reader, dir string, o Options) (Summary, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return Summary{}, fmt.Errorf("unpack: %w", err)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return Summary{}, fmt.Errorf("unpack: %w", err)
	}
	defer root.Close()
	u := &unpacker{
		tally: newTally(o), root: root, mirror: o.Mirror, only: o.Only,
		named: map[string]nameOutcome{}, dirs: map[string]dirState{},
		links: map[string]string{}, staged: map[string]string{}, created: map[string]bool{},
	}
	defer u.closeFolder()
	if o.Protect {
		u.guard = protect.NewGuard(root)
	}
	if err = u.readAll(newStream(r)); err == nil {
		err = u.finish()
	}
	u.discardStaged()
	if err = errors.Join(err, u.settleDirs()); err != nil {
		return u.Summary, fmt.Errorf("unpack into %s: %w", dir, err)
	}
	return u.Summary, nil
}

// nameOutcome is what the stream made of a name.
type nameOutcome int

const (
	absent  nameOutcome = iota
	present             // named in the stream, or a parent of such a name
	written             // a regular file with the stream's content
	spared              // left out by the sender: all beneath it stays as it is
)

type unpacker struct {
	tally
	root   *os.Root
	mirror bool
	only   []string
	guard  *protect.Guard // nil without Protect

	named map[string]nameOutcome
	dirs  map[string]dirState // directories known to be real, and writable if we may make them so

	// created holds the directories that this call made.
	created map[string]bool
	// open is the directory of the last file written.
	open     *os.File
	openName string
	openFD   int

	// Links are made last, so no entry can be written through one, and each
	// is judged against the tree as it will finally stand.
	links map[string]string // name to target
	// A file waits for Mirror to clear the directory that has its name.
	staged map[string]string // name to temporary name
}

func (u *unpacker) readAll(in stream) error {
	for {
		h, err := in.next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = u.take(h, in)
		}
		if errors.Is(err, io.ErrUnexpectedEOF) {
			return fmt.Errorf("%w: send it again", ErrIncomplete)
		}
		if err != nil {
			return err
		}
	}
}

func (u *unpacker) take(h *tar.Header, content io.Reader) error {
	if h.Typeflag == tar.TypeXGlobalHeader {
		return u.takeNote(h.PAXRecords["comment"])
	}
	if err := u.chargeBytes(h.Name, max(h.Size, 0)); err != nil {
		return err
	}
	name, fault := filename.Clean(h.Name)
	if fault != "" {
		u.refuse(h.Name, fault)
		return u.chargeEntry()
	}
	if err := u.mention(name); err != nil || name == "." {
		return err
	}
	if reason := u.guard.Protects(name); reason != "" {
		return u.takeProtected(name, reason, h, content)
	}
	if u.underPendingLink(name) {
		u.refuse(name, reasonThroughLink)
		return nil
	}
	if ok, err := u.enter(path.Dir(name)); err != nil {
		return err
	} else if !ok {
		u.refuse(name, reasonThroughLink)
		return nil
	}
	delete(u.links, name) // as in tar, the last entry of a name wins
	u.unstage(name)
	switch h.Typeflag {
	case tar.TypeDir:
		return u.takeDir(name, h)
	case tar.TypeReg, tar.TypeGNUSparse:
		return u.takeFile(name, h, content)
	case tar.TypeLink:
		return u.takeHardLink(name, h)
	case tar.TypeSymlink:
		u.takeLink(name, h.Linkname)
	default:
		u.refuse(name, reasonSpecial)
	}
	return nil
}

// mention records a name and charges for it and for each parent it implies.
func (u *unpacker) mention(name string) error {
	for {
		u.named[name] = present
		if err := u.chargeEntry(); err != nil {
			return err
		}
		if name = path.Dir(name); name == "." || u.named[name] != absent {
			return nil
		}
	}
}

func (u *unpacker) takeNote(comment string) error {
	raw, ok := strings.CutPrefix(comment, skipNote)
	name, fault := filename.Clean(raw)
	if !ok || fault != "" {
		return u.chargeEntry()
	}
	err := u.mention(name)
	u.named[name] = spared
	u.refuse(name, reasonSkipped)
	return err
}

// takeProtected writes nothing, and reports the entry only if it differs.
func (u *unpacker) takeProtected(name, reason string, h *tar.Header, content io.Reader) error {
	same := false
	if info, err := u.root.Lstat(name); err == nil {
		switch h.Typeflag {
		case tar.TypeDir:
			same = info.IsDir()
		case tar.TypeSymlink:
			same = u.linksTo(name, h.Linkname)
		case tar.TypeReg:
			if same, err = u.sameFile(name, info, h, content); err != nil {
				return err
			}
		}
	}
	if !same {
		u.refuse(name, reason)
	}
	return nil
}

func (u *unpacker) finish() error {
	if u.mirror {
		if err := u.prune(); err != nil {
			return err
		}
	}
	if err := u.placeStaged(); err != nil {
		return err
	}
	return u.placeLinks()
}
