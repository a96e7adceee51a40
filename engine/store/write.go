package store

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"blastlab/engine/text"
)

// WriteFile is [Write] for bytes that are already at hand.
func WriteFile(path string, data []byte, perm fs.FileMode) error {
	return Write(path, perm, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// Write replaces the file at path with what fill writes, creating its folder
// if needed. The file is either whole and on disk, or as it was before.
//
// A new file gets perm less the umask; an old one keeps its mode, narrowed to
// the owner if perm is. A symbolic link is written through, and a device or a
// pipe, such as /dev/stdout, is written in place.
func Write(path string, perm fs.FileMode, fill func(io.Writer) error) error {
	if err := write(path, perm, fill); err != nil {
		return &writeError{path: path, cause: err}
	}
	return nil
}

func write(path string, perm fs.FileMode, fill func(io.Writer) error) error {
	switch path {
	case "":
		return errors.New("the file name is empty")
	case "/dev/stdout", "/dev/fd/1":
		return buffered(os.Stdout, fill)
	case "/dev/stderr", "/dev/fd/2":
		return buffered(os.Stderr, fill)
	}
	old, err := os.Stat(path)
	switch {
	case strings.HasSuffix(path, "/"), err == nil && old.IsDir():
		return syscall.EISDIR
	case err == nil && (!old.Mode().IsRegular() || strings.HasPrefix(path, "/dev/fd/")):
		return writeInPlace(path, fill)
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	}
	return replace(followLinks(path), perm, old, fill)
}

func writeInPlace(path string, fill func(io.Writer) error) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	return buffered(f, fill)
}

// followLinks resolves path even if the file it points to is not there yet.
func followLinks(path string) string {
	const maxLinks = 40
	for range maxLinks {
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if folder, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil && !filepath.IsAbs(target) {
			target = filepath.Join(folder, target)
		}
		path = target
	}
	return path
}

func replace(path string, perm fs.FileMode, old fs.FileInfo, fill func(io.Writer) error) error {
	folder := filepath.Dir(path)
	private := perm&0o077 == 0
	folderPerm := fs.FileMode(0o755)
	if private {
		folderPerm = 0o700
	}
	if err := os.MkdirAll(folder, folderPerm); err != nil {
		return err
	}
	draft, err := os.OpenFile(filepath.Join(folder, ".blastlab-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	defer draft.Close()
	if old != nil && !private {
		// Some filesystems have no modes; the content matters more.
		_ = draft.Chmod(old.Mode().Perm())
	}
	if err := buffered(draft, fill); err != nil {
		return err
	}
	if err := draft.Sync(); err != nil {
		return err
	}
	if err := draft.Close(); err != nil {
		return err
	}
	if err := os.Rename(draft.Name(), path); err != nil {
		return err
	}
	syncFolder(folder)
	return nil
}

// syncFolder makes a rename durable where the filesystem allows it.
func syncFolder(path string) {
	if folder, err := os.Open(path); err == nil {
		_ = folder.Sync()
		folder.Close()
	}
}

func buffered(w io.Writer, fill func(io.Writer) error) error {
	b := bufio.NewWriter(w)
	if err := fill(b); err != nil {
		return err
	}
	return b.Flush()
}

type writeError struct {
	path  string
	cause error
}

func (e *writeError) Unwrap() error { return e.cause }

func (e *writeError) Error() string {
	why := e.cause.Error()
	switch {
	case errors.Is(e.cause, syscall.ENOSPC), errors.Is(e.cause, syscall.EDQUOT):
		why = "the disk is full; free some space or choose another place"
	case errors.Is(e.cause, fs.ErrPermission):
		why = "permission denied; make its folder writable or choose another place"
	case errors.Is(e.cause, syscall.EROFS):
		why = "the filesystem is read-only; choose another place"
	case errors.Is(e.cause, syscall.EISDIR):
		why = "it is a folder; name a file inside it"
	case errors.Is(e.cause, syscall.ENOTDIR):
		why = "part of the path is a file, not a folder; choose another place"
	}
	return text.Line("cannot write " + e.path + ": " + why)
}

// SetAside renames a damaged file to an unused name beside it, such as
// "progress.toml.damaged", and returns that name.
func SetAside(path string) (string, error) {
	for n := 1; ; n++ {
		aside := path + ".damaged"
		if n > 1 {
			aside += "-" + strconv.Itoa(n)
		}
		// Claiming the name first keeps two runs from choosing the same one.
		claim, err := os.OpenFile(aside, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if errors.Is(err, fs.ErrExist) {
			continue
		}
		if err == nil {
			claim.Close()
			if err = os.Rename(path, aside); err == nil {
				return aside, nil
			}
			os.Remove(aside)
		}
		return "", fmt.Errorf("cannot set %s aside; move or remove it: %w", text.Line(path), err)
	}
}
