package toolbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"blastlab/engine/gate"
)

// inside names an entry of dir. Unlike filepath.Join it leaves ".." for the
// kernel, which reads it after any symlink.
func inside(dir, name string) string { return strings.TrimSuffix(dir, "/") + "/" + name }

func isDir(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}

func realPath(name string) (string, error) {
	dir, _ := syscall.Getwd()
	if !filepath.IsAbs(name) {
		name = inside(dir, name)
	}
	return gate.Local(name)
}

func isBeneath(dir, name string) bool {
	dir, _ = realPath(dir)
	name, _ = realPath(name)
	return gate.Within(dir, name)
}

func mkdir(c *call) {
	mode, ok := changeMode(c.opts.last("m"), 0o777, true)
	if c.opts.has("m") && !ok {
		c.misuse("invalid mode '%s'", c.opts.last("m"))
		return
	}
	create := os.Mkdir
	if c.opts.has("p") {
		create = os.MkdirAll
	}
	c.needs(1)
	for _, name := range c.args {
		existed := isDir(name)
		if !c.fail(create(name, 0o777), "cannot create directory '%s'", name) && c.opts.has("m") && !existed {
			c.fail(syscall.Chmod(name, mode), "cannot set permissions of '%s'", name)
		}
	}
}

func rmdir(c *call) {
	c.needs(1)
	for _, name := range c.args {
		c.fail(syscall.Rmdir(name), "failed to remove '%s'", name)
	}
}

func rm(c *call) {
	if !c.opts.has("f") {
		c.needs(1)
	}
	for _, name := range c.args {
		switch base := filepath.Base(name); {
		case name != "" && (base == "." || base == ".."):
			c.exitf(1, "refusing to remove '.' or '..' directory: skipping '%s'", name)
		case c.opts.has("r") && isRoot(name):
			c.exitf(1, "it is dangerous to operate recursively on '/'")
		default:
			c.remove(name, c.opts.has("r"))
		}
	}
}

func isRoot(name string) bool {
	info, err := os.Lstat(name)
	root, rootErr := os.Lstat("/")
	return err == nil && rootErr == nil && os.SameFile(info, root)
}

// remove reports whether name is gone.
func (c *call) remove(name string, recursive bool) bool {
	info, err := os.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist) && c.opts.has("f"):
		return true
	case err != nil:
	case !info.IsDir():
		err = syscall.Unlink(name)
	case recursive:
		entries, _ := os.ReadDir(name) // if it cannot be read, rmdir says what matters
		emptied := true
		for _, entry := range entries {
			emptied = c.remove(inside(name, entry.Name()), true) && emptied
		}
		if !emptied {
			return false
		}
		err = syscall.Rmdir(name)
	case c.opts.has("d"):
		err = syscall.Rmdir(name)
	default:
		err = syscall.EISDIR
	}
	return !c.fail(err, "cannot remove '%s'", name)
}

func touch(c *call) {
	c.needs(1)
	for _, name := range c.args {
		err := unix.Utimes(name, nil)
		if errors.Is(err, fs.ErrNotExist) {
			if c.opts.has("c") {
				continue
			}
			var f *os.File
			if f, err = os.OpenFile(name, os.O_WRONLY|os.O_CREATE, 0o666); err == nil {
				err = f.Close()
			}
		}
		c.fail(err, "cannot touch '%s'", name)
	}
}

func ln(c *call) {
	if len(c.args) == 1 {
		c.args = append(c.args, ".")
	}
	link, kind := os.Link, "hard"
	if c.opts.has("s") {
		link, kind = os.Symlink, "symbolic"
	}
	c.eachPair(func(target, name string) {
		err := link(target, name)
		if errors.Is(err, fs.ErrExist) && c.opts.has("f") {
			if isSameEntry(target, name) {
				c.exitf(1, "'%s' and '%s' are the same file", target, name)
				return
			}
			_ = syscall.Unlink(name) // if it stays, linking says so
			err = link(target, name)
		}
		c.fail(err, "failed to create %s link '%s'", kind, name)
	})
}

// isSameEntry reports whether two paths spell one name in one folder.
func isSameEntry(a, b string) bool {
	dirA, nameA := filepath.Split(a)
	dirB, nameB := filepath.Split(b)
	infoA, _ := os.Stat(dirA + ".")
	infoB, _ := os.Stat(dirB + ".")
	return nameA == nameB && os.SameFile(infoA, infoB)
}

func readlink(c *call) {
	c.needs(1)
	for _, name := range c.args {
		target, err := os.Readlink(name)
		if c.opts.has("f") {
			target, err = realPath(name)
		}
		if err != nil {
			c.status = 1
			continue
		}
		c.println(target)
	}
}
