package lifecycle

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAStartRemovesItsOwnStaleSnapshotsAndNoOthers(t *testing.T) {
	parent := t.TempDir()
	// As a pattern, the first name would match the second and not itself.
	kept := map[string]bool{"state[1]/snapshots/sb-stale": false, "state1/snapshots/sb-live": true, "state[1]/snapshots/notes": true}
	for name := range kept {
		if err := os.MkdirAll(filepath.Join(parent, name), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	d, err := openStateDir(filepath.Join(parent, "state[1]"))
	if err != nil {
		t.Fatal(err)
	}
	defer d.close()
	for name, want := range kept {
		if _, err := os.Stat(filepath.Join(parent, name)); (err == nil) != want {
			t.Errorf("%s: %v, want it kept: %t", name, err, want)
		}
	}
}
