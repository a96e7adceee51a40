package store_test

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"blastlab/engine/store"
)

func wantFile(t *testing.T, path, content string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != content {
		t.Errorf("%s holds %q, %v; want %q", path, got, err, content)
	}
}

func TestFolders(t *testing.T) {
	check := func(want string) {
		t.Helper()
		if got := store.ConfigDir() + " " + store.StateDir() + " " + store.CacheDir(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	t.Setenv("HOME", "/h")
	t.Setenv("BLASTLAB_HOME", "")
	t.Setenv("XDG_CONFIG_HOME", "/x")
	t.Setenv("XDG_STATE_HOME", "relative")
	t.Setenv("XDG_CACHE_HOME", "")
	check("/x/blastlab /h/.local/state/blastlab /h/.cache/blastlab")
	t.Setenv("BLASTLAB_HOME", "/b")
	check("/b/config /b/state /b/cache")
}

func TestAFailedWriteLeavesTheOldFileAndNoDraft(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "folder", "f")
	require.NoError(t, store.WriteFile(path, []byte("old"), 0o644))
	err := store.Write(path, 0o644, func(w io.Writer) error {
		_, _ = w.Write(make([]byte, 1<<16))
		return syscall.ENOSPC
	})
	if !errors.Is(err, syscall.ENOSPC) || !strings.Contains(err.Error(), "the disk is full; free some space") {
		t.Errorf("got %v", err)
	}
	wantFile(t, path, "old")
	if entries, _ := os.ReadDir(filepath.Dir(path)); len(entries) != 1 {
		t.Errorf("left %v", entries)
	}
}

func TestModes(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	require.NoError(t, store.WriteFile(path, nil, 0o644))
	require.NoError(t, os.Chmod(path, 0o750))
	for _, step := range []struct{ perm, want fs.FileMode }{{0o644, 0o750}, {0o600, 0o600}} {
		require.NoError(t, store.WriteFile(path, nil, step.perm))
		if info, _ := os.Stat(path); info.Mode() != step.want {
			t.Errorf("after writing with %v the mode is %v, want %v", step.perm, info.Mode(), step.want)
		}
	}
}

func TestALinkIsWrittenThrough(t *testing.T) {
	dir := t.TempDir()
	link := filepath.Join(dir, "link")
	require.NoError(t, os.Symlink("target", link))
	for _, content := range []string{"while dangling", "again"} {
		require.NoError(t, store.WriteFile(link, []byte(content), 0o644))
		wantFile(t, filepath.Join(dir, "target"), content)
	}
}

func TestAPipeIsWrittenInPlace(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	require.NoError(t, syscall.Mkfifo(pipe, 0o600))
	done := make(chan error)
	go func() { done <- store.WriteFile(pipe, []byte("through"), 0o644) }()
	wantFile(t, pipe, "through")
	require.NoError(t, <-done)
}

func TestBadPlacesNameTheCure(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, store.WriteFile(dir+"/file", nil, 0o644))
	for path, want := range map[string]string{
		dir:             "it is a folder",
		dir + "/new/":   "it is a folder",
		dir + "/file/x": "part of the path is a file",
		"":              "the file name is empty",
	} {
		if err := store.WriteFile(path, nil, 0o644); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", path, err, want)
		}
	}
}

func TestSetAsideKeepsEveryDamagedFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	for _, suffix := range []string{".damaged", ".damaged-2"} {
		require.NoError(t, store.WriteFile(path, []byte(suffix), 0o644))
		if aside, err := store.SetAside(path); aside != path+suffix || err != nil {
			t.Fatalf("got %q, %v", aside, err)
		}
	}
	wantFile(t, path+".damaged", ".damaged")
	if _, err := store.SetAside(path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("setting aside a missing file: %v", err)
	}
}
