package tree

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"syscall"
)

var errSwapped = errors.New("replaced while being read")

// openSame opens the entry that Lstat described as info and nothing else: not
// a link or a fifo that has taken its name since.
func openSame(root *os.Root, name string, info fs.FileInfo) (*os.File, error) {
	f, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if now, err := f.Stat(); err != nil || !os.SameFile(info, now) || now.Mode().Type() != info.Mode().Type() {
		f.Close()
		return nil, errSwapped
	}
	return f, nil
}

// children lists a directory's entries by their names from the root, sorted.
func children(root *os.Root, dir string) ([]string, error) {
	f, err := root.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	names, err := f.Readdirnames(-1)
	slices.Sort(names)
	for i, name := range names {
		names[i] = path.Join(dir, name)
	}
	return names, err
}

func isLink(info fs.FileInfo) bool { return info.Mode()&fs.ModeSymlink != 0 }
