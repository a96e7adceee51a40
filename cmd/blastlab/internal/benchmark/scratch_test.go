package benchmark

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCleanRemovesOnlyADeadRunsFolder(t *testing.T) {
	t.Setenv("BLASTLAB_HOME", t.TempDir())
	dir, remove, err := takeScratch()
	require.NoError(t, err)
	if _, _, err := takeScratch(); err == nil || len(Clean()) > 0 {
		t.Errorf("a living run's folder was taken or removed: %v", err)
	}
	remove()
	require.NoError(t, os.MkdirAll(filepath.Join(dir, "left"), 0o700))
	if first, second := Clean(), Clean(); len(first) != 1 || first[0].ID != dir || len(second) > 0 {
		t.Errorf("removed %v, then %v", first, second)
	}
}
