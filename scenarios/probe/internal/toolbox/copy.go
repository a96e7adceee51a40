package toolbox

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// eachPair reads operands as SOURCE DEST or SOURCE... DIRECTORY.
func (c *call) eachPair(do func(source, dest string)) {
	if !c.needs(2) {
		return
	}
	sources, dest := c.args[:len(c.args)-1], c.args[len(c.args)-1]
	_, notLink := os.Readlink(dest)
	switch {
	case isDir(dest) && (notLink != nil || !c.opts.has("n")):
		for _, source := range sources {
			do(source, inside(dest, filepath.Base(source)))
		}
	case len(sources) > 1:
		c.fail(syscall.ENOTDIR, "target '%s'", dest)
	default:
		do(sources[0], dest)
	}
}

func cp(c *call) {
	archive := c.opts.has("a")
	c.eachPair(func(source, dest string) {
		copier{call: c, recursive: archive || c.opts.has("r"), preserve: archive || c.opts.has("p")}.copy(source, dest)
	})
}

func mv(c *call) {
	c.eachPair(func(source, dest string) {
		if _, err := os.Lstat(source); c.fail(err, "cannot stat '%s'", source) {
			return
		}
		if err := syscall.Rename(source, dest); !errors.Is(err, syscall.EXDEV) {
			c.fail(err, "cannot move '%s' to '%s'", source, dest)
			return
		}
		_ = syscall.Unlink(dest) // a rename would replace a link, not write through it
		if (copier{call: c, recursive: true, preserve: true}).copy(source, dest) {
			c.remove(source, true)
		}
	})
}

type copier struct {
	*call
	recursive, preserve bool
}

// copy reports whether all of source was copied.
func (c copier) copy(source, dest string) bool {
	stat := os.Stat
	if c.recursive {
		stat = os.Lstat
	}
	info, err := stat(source)
	if c.fail(err, "cannot stat '%s'", source) {
		return false
	}
	existing, _ := stat(dest)
	through, _ := os.Stat(dest)
	ok := false
	switch {
	case os.SameFile(info, existing) || os.SameFile(info, through):
		c.exitf(1, "'%s' and '%s' are the same file", source, dest)
	case info.IsDir() && !c.recursive:
		c.exitf(1, "-r not specified; omitting directory '%s'", source)
	case info.IsDir() && isBeneath(source, dest):
		c.exitf(1, "cannot copy a directory, '%s', into itself, '%s'", source, dest)
	case info.IsDir():
		ok = c.directory(source, dest, info)
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(source)
		if err == nil {
			_ = syscall.Unlink(dest)
			err = os.Symlink(target, dest)
		}
		return !c.fail(err, "cannot create symbolic link '%s'", dest)
	case c.recursive && !info.Mode().IsRegular():
		c.exitf(1, "cannot copy special file '%s'", source)
	default:
		ok = c.file(source, dest, info)
	}
	if ok && c.preserve {
		// Owners are not kept, so neither are setuid and setgid.
		err := errors.Join(os.Chmod(dest, info.Mode().Perm()), os.Chtimes(dest, time.Time{}, info.ModTime()))
		return !c.fail(err, "preserving attributes of '%s'", dest)
	}
	return ok
}

func (c copier) directory(source, dest string, info fs.FileInfo) bool {
	entries, err := os.ReadDir(source)
	if c.fail(err, "cannot access '%s'", source) {
		return false
	}
	if !isDir(dest) && c.fail(os.Mkdir(dest, info.Mode().Perm()|0o700), "cannot create directory '%s'", dest) {
		return false
	}
	ok := true
	for _, entry := range entries {
		ok = c.copy(inside(source, entry.Name()), inside(dest, entry.Name())) && ok
	}
	return ok
}

func (c copier) file(source, dest string, info fs.FileInfo) bool {
	in, err := os.Open(source)
	if c.fail(err, "cannot open '%s' for reading", source) {
		return false
	}
	defer in.Close()
	const flag = os.O_WRONLY | os.O_CREATE | os.O_TRUNC
	out, err := os.OpenFile(dest, flag, info.Mode().Perm())
	if err != nil && c.opts.has("f") && syscall.Unlink(dest) == nil {
		out, err = os.OpenFile(dest, flag, info.Mode().Perm())
	}
	if c.fail(err, "cannot create regular file '%s'", dest) {
		return false
	}
	_, err = io.Copy(out, in)
	return !c.fail(errors.Join(err, out.Close()), "error writing '%s'", dest)
}
