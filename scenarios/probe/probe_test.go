package probe_test

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/stretchr/testify/require"

	"blastlab/engine"
	"blastlab/scenarios/probe"
)

func TestAnUploadCutShortIsGoneWhenTheProbeEnds(t *testing.T) {
	dir := t.TempDir()
	ours, theirs := net.Pipe()
	left := make(chan []os.DirEntry)
	go func() {
		_ = probe.ServeFiles(theirs)
		entries, _ := os.ReadDir(dir)
		left <- entries
	}()
	session, err := engine.Connect(t.Context(), ours)
	require.NoError(t, err)
	endless, feed := io.Pipe()
	defer feed.Close()
	written := make(chan error, 1)
	go func() { written <- session.WriteFile(t.Context(), filepath.Join(dir, "file"), endless, 0o644) }()
	for entries := []os.DirEntry(nil); len(entries) == 0; entries, _ = os.ReadDir(dir) {
		select {
		case err := <-written:
			t.Fatalf("the upload ended: %v", err)
		case <-time.After(time.Millisecond):
		}
	}
	_ = session.Close()
	assert.Empty(t, <-left)
}
