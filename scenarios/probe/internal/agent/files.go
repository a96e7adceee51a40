package agent

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"blastlab/engine/wire"
)

const peekLimit = 64 << 10

func readFile(path string, to io.Writer) error {
	// Without O_NONBLOCK, opening a FIFO would wait for ever.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", path)
	}
	_, err = io.Copy(to, file)
	return err
}

func writeFile(path string, from io.Reader, perm fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(path), ".blastlab-*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = io.Copy(temp, from)
	if err = errors.Join(err, temp.Chmod(perm.Perm()), temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), path)
}

// underRoot serves the operations that cannot leave a folder.
func underRoot(r wire.Request) (wire.File, error) {
	root, err := os.OpenRoot(r.Root)
	if err != nil {
		return wire.File{}, err
	}
	defer root.Close()
	switch r.Op {
	case wire.OpPeek:
		return peek(root, relative(r.Path))
	case wire.OpRemove:
		return wire.File{}, root.RemoveAll(relative(r.Path))
	}
	for _, file := range r.Files {
		if err := plant(root, file); err != nil {
			return wire.File{}, err
		}
	}
	return wire.File{}, nil
}

func relative(name string) string { return filepath.Join(".", strings.TrimLeft(name, "/")) }

func peek(root *os.Root, name string) (wire.File, error) {
	info, err := root.Lstat(name)
	if err != nil {
		return wire.File{}, err
	}
	found := wire.File{Path: name, Mode: info.Mode(), Size: info.Size()}
	switch {
	case info.Mode()&fs.ModeSymlink != 0:
		found.Link, err = root.Readlink(name)
	case info.Mode().IsRegular():
		var file *os.File
		if file, err = root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0); err == nil {
			defer file.Close()
			found.Data, err = io.ReadAll(io.LimitReader(file, peekLimit))
		}
	}
	return found, err
}

func plant(root *os.Root, file wire.File) error {
	name := relative(file.Path)
	if err := makeOpenFolders(root, filepath.Dir(name)); err != nil {
		return err
	}
	// A folder stays, since a mount of it would go stale.
	if info, err := root.Lstat(name); err == nil && !info.IsDir() && info.Mode().Type() != file.Mode.Type() {
		if err := root.Remove(name); err != nil {
			return err
		}
	}
	if file.Link != "" {
		return root.Symlink(file.Link, name)
	}
	var err error
	if file.Mode.IsDir() {
		err = root.MkdirAll(name, file.Mode.Perm())
	} else {
		err = root.WriteFile(name, file.Data, file.Mode.Perm())
	}
	if err == nil {
		err = root.Chmod(name, file.Mode&(fs.ModePerm|fs.ModeSticky))
	}
	if err == nil && file.Owner != 0 {
		err = root.Lchown(name, file.Owner, file.Owner)
	}
	return err
}

// makeOpenFolders makes missing folders writable by all whatever the umask, so
// that a mount decides what a sandbox can do there, and not a mode bit.
func makeOpenFolders(root *os.Root, dir string) error {
	if _, err := root.Lstat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := makeOpenFolders(root, filepath.Dir(dir)); err != nil {
		return err
	}
	if err := root.Mkdir(dir, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return root.Chmod(dir, 0o777)
}
