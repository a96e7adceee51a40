package tree

import (
	"archive/tar"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// Files up to this size are read before their header is written, so one that
// changes meanwhile costs nothing. A larger one that shrinks fails the stream.
const readAhead = 1 << 20

// Pack writes the contents of dir to w, in name order, with modes and mtimes.
// Symlinks are stored and never followed. Sockets, devices, fifos and entries
// that cannot be read are left out and listed in Summary.Refused.
//
// After an error the stream has no end marker, so [Unpack] will not mirror it.
func Pack(w io.Writer, dir string, o Options) (Summary, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return Summary{}, fmt.Errorf("pack: %w", err)
	}
	defer root.Close()
	buffered := bufio.NewWriterSize(w, 64<<10)
	p := packer{tally: newTally(o), root: root, out: tar.NewWriter(buffered)}
	names, err := children(root, ".")
	if err == nil {
		err = p.addAll(names)
	}
	if err == nil {
		err = p.out.Close()
	}
	if err == nil {
		err = buffered.Flush()
	}
	if err != nil {
		return p.Summary, fmt.Errorf("pack %s: %w", dir, err)
	}
	return p.Summary, nil
}

type packer struct {
	tally
	root *os.Root
	out  *tar.Writer
}

func (p *packer) addAll(names []string) error {
	for _, name := range names {
		if err := p.add(name); err != nil {
			return err
		}
	}
	return nil
}

func (p *packer) add(name string) error {
	if err := p.chargeEntry(); err != nil {
		return err
	}
	if _, fault := cleanName(name); fault != "" {
		return p.skip(name, fault)
	}
	info, err := p.root.Lstat(name)
	switch {
	case err != nil:
		return p.unreadable(name, err)
	case info.IsDir():
		names, err := children(p.root, name)
		if err != nil {
			return p.unreadable(name, err)
		}
		if err := p.out.WriteHeader(header(tar.TypeDir, name+"/", info)); err != nil {
			return err
		}
		return p.addAll(names)
	case isLink(info):
		h := header(tar.TypeSymlink, name, info)
		if h.Linkname, err = p.root.Readlink(name); err != nil {
			return p.unreadable(name, err)
		}
		return p.out.WriteHeader(h)
	case info.Mode().IsRegular():
		return p.addFile(name, info)
	default:
		return p.skip(name, reasonSpecial)
	}
}

func (p *packer) addFile(name string, info fs.FileInfo) error {
	f, err := openSame(p.root, name, info)
	if err != nil {
		return p.unreadable(name, err)
	}
	defer f.Close()
	if err := p.chargeBytes(name, info.Size()); err != nil {
		return err
	}
	h := header(tar.TypeReg, name, info)
	h.Size = info.Size()
	var content io.Reader = f
	if h.Size <= readAhead {
		data := make([]byte, h.Size)
		n, err := io.ReadFull(f, data)
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return p.unreadable(name, err)
		}
		h.Size, content = int64(n), bytes.NewReader(data)
	}
	if err := p.out.WriteHeader(h); err != nil {
		return err
	}
	if _, err := io.CopyN(p.out, content, h.Size); errors.Is(err, io.EOF) {
		return fmt.Errorf("%q shrank while being read; stop what writes it and try again", name)
	} else if err != nil {
		return err
	}
	p.carried(h.Size)
	return nil
}

func (p *packer) unreadable(name string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil // deleted since it was listed
	}
	return p.skip(name, "cannot be read: "+withoutPath(err).Error())
}

func (p *packer) skip(name, reason string) error {
	p.refuse(name, reason)
	return p.out.WriteHeader(Spare(name))
}

// Spare returns the entry that [Pack] writes for a name it leaves out. [Unpack]
// reports that name as refused, and Mirror leaves it and all beneath it alone.
// Other tar readers take the entry for a comment.
func Spare(name string) *tar.Header {
	return &tar.Header{Typeflag: tar.TypeXGlobalHeader, PAXRecords: map[string]string{"comment": skipNote + name}}
}

func header(kind byte, name string, info fs.FileInfo) *tar.Header {
	mode := int64(info.Mode().Perm())
	if info.Mode()&fs.ModeSticky != 0 {
		mode |= 0o1000
	}
	// PAX keeps the fractions of a second that build tools compare.
	return &tar.Header{Typeflag: kind, Name: name, Mode: mode, ModTime: info.ModTime(), Format: tar.FormatPAX}
}
