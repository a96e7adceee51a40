package drop

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// suffix keeps the sandbox from choosing a name that a tool would act on, such
// as Makefile or conftest.py.
const suffix = ".loot"

// folder keeps each item as one plain file.
type folder string

func openFolder(dir string) (folder, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	dir, err := filepath.Abs(dir)
	return folder(dir), err
}

// open refuses anything but a plain file with one name.
func (dir folder) open(name string, flag int) (*os.File, fs.FileInfo, error) {
	path := filepath.Join(string(dir), name+suffix)
	f, err := os.OpenFile(path, flag|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0o600)
	if err != nil {
		return nil, nil, err
	}
	info, err := f.Stat()
	if err == nil && !isPlain(info) {
		err = fmt.Errorf("%s is a link or a special file; move it out of the drop", path)
	}
	if err != nil {
		f.Close()
		return nil, nil, err
	}
	return f, info, nil
}

func isPlain(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return info.Mode().IsRegular() && ok && stat.Nlink == 1
}

func (dir folder) add(name string, data []byte) error {
	f, info, err := dir.open(name, os.O_WRONLY|os.O_APPEND|os.O_CREATE)
	if err != nil {
		return err
	}
	if err = f.Chmod(0o600); err == nil {
		_, err = f.Write(data)
	}
	if err == nil {
		err = f.Sync() // the sandbox may hold the only other copy, and not for long
	}
	if err != nil {
		err = errors.Join(err, f.Truncate(info.Size()))
	}
	return errors.Join(err, f.Close())
}

func (dir folder) read(name string) ([]byte, error) {
	f, _, err := dir.open(name, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(f)
}

func (dir folder) list() ([]Item, error) {
	entries, err := os.ReadDir(string(dir))
	var items []Item
	for _, entry := range entries {
		name, ours := strings.CutSuffix(entry.Name(), suffix)
		if info, err := entry.Info(); ours && err == nil && isPlain(info) && checkName(name) == nil {
			items = append(items, Item{Name: name, Size: info.Size(), Modified: info.ModTime()})
		}
	}
	return items, err
}

type memory map[string]memoryItem

type memoryItem struct {
	data     []byte
	modified time.Time
}

func (m memory) add(name string, data []byte) error {
	m[name] = memoryItem{data: append(m[name].data, data...), modified: time.Now()}
	return nil
}

func (m memory) read(name string) ([]byte, error) {
	item, ok := m[name]
	if !ok {
		return nil, &fs.PathError{Op: "read", Path: name, Err: fs.ErrNotExist}
	}
	return bytes.Clone(item.data), nil
}

func (m memory) list() ([]Item, error) {
	var items []Item
	for name, item := range m {
		items = append(items, Item{Name: name, Size: int64(len(item.data)), Modified: item.modified})
	}
	return items, nil
}
