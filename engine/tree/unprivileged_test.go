package tree

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

// dropRoot makes permissions count for the rest of the test, which must not be
// parallel. It returns a folder that the test can write; under root it does
// not own it, like an agent in a mounted workspace.
func dropRoot(t *testing.T) string {
	if os.Geteuid() != 0 {
		return t.TempDir()
	}
	dir, err := os.MkdirTemp("/tmp", "blastlab-tree-")
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	must(t, os.Chmod(dir, 0o777))
	if err := syscall.Seteuid(65534); err != nil {
		t.Skipf("cannot leave root: %v", err)
	}
	t.Cleanup(func() { must(t, syscall.Seteuid(0)) })
	return dir
}

func TestUnpackIntoAnotherUsersDirectory(t *testing.T) {
	dir := dropRoot(t)
	_, err := Unpack(archive(t, "./", "d/", "d/f=1", "l->d"), dir, Options{Mirror: true, Protect: true})
	must(t, err)
	expect(t, "tree", contents(t, dir), "d/f=1", "l->d")
}

func TestUnreadableEntriesAreNotDeletions(t *testing.T) {
	base := dropRoot(t)
	from := build(t, filepath.Join(base, "from"), "file=new", "dir/f=new", "ok=1")
	to := build(t, filepath.Join(base, "to"), "file=old", "dir/f=old", "private=own")
	locked := []string{filepath.Join(from, "file"), filepath.Join(from, "dir"), filepath.Join(to, "private")}
	for _, name := range locked {
		must(t, os.Chmod(name, 0))
	}
	summary := carry(t, from, to, Options{Mirror: true})
	for _, name := range locked {
		must(t, os.Chmod(name, 0o700))
	}
	expect(t, "refused", refusedPaths(summary), "dir", "file")
	expect(t, "tree", contents(t, to), "file=old", "dir/f=old", "private=own", "ok=1")
}

// Go's module cache is the usual example.
func TestReadOnlyDirectoriesAreUpdatedAndRemoved(t *testing.T) {
	dir := build(t, dropRoot(t), "kept/f=old", "kept/stale=1", "gone/deep/f=1")
	for _, name := range []string{"kept", "gone/deep", "gone"} {
		must(t, os.Chmod(filepath.Join(dir, name), 0o555))
	}
	_, err := Unpack(archive(t, "kept/f=new"), dir, Options{Mirror: true})
	must(t, err)
	if info, _ := os.Stat(filepath.Join(dir, "kept")); info.Mode().Perm() != 0o555 {
		t.Errorf("mode %v", info.Mode())
	}
	must(t, os.Chmod(filepath.Join(dir, "kept"), 0o755))
	expect(t, "tree", contents(t, dir), "kept/f=new")
}
