package lifecycle

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAStartRemovesItsOwnStaleSnapshotsAndNoOthers(t *testing.T) {
	parent := t.TempDir()
	// As a pattern, the first name would match the second and not itself.
	kept := map[string]bool{"state[1]/snapshots/sb-stale": false, "state1/snapshots/sb-live": true, "state[1]/snapshots/notes": true}
	for name := range kept {
		require.NoError(t, os.MkdirAll(filepath.Join(parent, name), 0o700))
	}
	d, err := openStateDir(filepath.Join(parent, "state[1]"))
	require.NoError(t, err)
	defer d.close()
	for name, want := range kept {
		if _, err := os.Stat(filepath.Join(parent, name)); (err == nil) != want {
			t.Errorf("%s: %v, want it kept: %t", name, err, want)
		}
	}
}
