package tree

import (
	"archive/tar"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"time"
)

const ownerAll fs.FileMode = 0o700

// dirState is what a directory gets once nothing more is written into it.
type dirState struct {
	mode  fs.FileMode
	mtime time.Time // zero leaves it alone
}

// enter makes sure that dir and its parents are real directories, creating
// those that are missing. It reports false if one is a link or a file.
func (u *unpacker) enter(dir string) (bool, error) {
	if _, known := u.dirs[dir]; known || dir == "." {
		return true, nil
	}
	if ok, err := u.enter(path.Dir(dir)); !ok {
		return false, err
	}
	info, err := u.root.Lstat(dir)
	if errors.Is(err, fs.ErrNotExist) {
		if err := u.root.Mkdir(dir, 0o755); err != nil {
			return false, err
		}
		u.created[dir] = true
		info, err = u.root.Lstat(dir)
	}
	if err != nil || !info.IsDir() {
		return false, err
	}
	u.dirs[dir] = dirState{mode: info.Mode() & keptMode}
	if info.Mode()&ownerAll != ownerAll {
		// If it is someone else's, the write that needs it will say so.
		_ = u.root.Chmod(dir, info.Mode()|ownerAll)
	}
	return true, nil
}

func (u *unpacker) takeDir(name string, h *tar.Header) error {
	if info, err := u.root.Lstat(name); err == nil && !info.IsDir() {
		if err := u.root.Remove(name); err != nil {
			return err
		}
	}
	if ok, err := u.enter(name); !ok {
		return err
	}
	u.dirs[name] = dirState{mode: h.FileInfo().Mode() & keptMode, mtime: h.ModTime}
	return nil
}

// removeEmptyDir removes an empty directory that has name, and reports whether a file
// or a link may now be renamed onto it.
func (u *unpacker) removeEmptyDir(name string) bool {
	if info, err := u.root.Lstat(name); err != nil || !info.IsDir() {
		return true
	}
	if u.root.Remove(name) != nil {
		return false
	}
	delete(u.dirs, name)
	u.closeFolder()
	return true
}

// settleDirs sets modes and mtimes, children first. A directory that belongs
// to someone else keeps its own.
func (u *unpacker) settleDirs() error {
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(u.dirs))) {
		want := u.dirs[name]
		info, err := u.root.Lstat(name)
		if err != nil || !info.IsDir() {
			continue
		}
		if !want.mtime.IsZero() && !want.mtime.Equal(info.ModTime()) {
			err = u.root.Chtimes(name, time.Time{}, want.mtime)
		}
		if err == nil && info.Mode()&keptMode != want.mode {
			err = u.root.Chmod(name, want.mode)
		}
		if err != nil && !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	return nil
}
