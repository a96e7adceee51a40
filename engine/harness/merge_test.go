package harness

import (
	"archive/tar"
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"pgregory.net/rapid"

	"blastlab/engine"
	"blastlab/engine/tree"
	"blastlab/scenarios/probe"
)

// edit writes and removes a few files, among so few names that two editors will collide.
func edit(t *rapid.T, dir, editor string) {
	for i := range rapid.IntRange(0, 4).Draw(t, editor+" edits") {
		name := strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b"}), 1, 3).Draw(t, "name"), "/")
		path := filepath.Join(dir, name)
		_ = os.RemoveAll(path)
		if rapid.Bool().Draw(t, "write") {
			for parent := filepath.Dir(path); parent != dir; parent = filepath.Dir(parent) {
				if info, err := os.Stat(parent); err == nil && !info.IsDir() {
					_ = os.Remove(parent)
				}
			}
			_ = os.MkdirAll(filepath.Dir(path), 0o755)
			_ = os.WriteFile(path, fmt.Appendf(nil, "%s %d", editor, i), 0o644)
		}
	}
}

func filesOf(dir string) map[string]string {
	files := map[string]string{}
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, _ error) error {
		data, _ := os.ReadFile(filepath.Join(dir, name))
		files[name] = string(data)
		return nil
	})
	return files
}

func TestAPullLosesNeitherSidesWork(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		_ = seed.Value.Set("1")
	}
	ours, theirs := net.Pipe()
	go func() { _ = probe.ServeFiles(theirs) }()
	session, err := engine.Connect(t.Context(), ours)
	require.NoError(t, err)
	defer session.Close()
	root := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		operator, _ := os.MkdirTemp(root, "")
		sandbox, _ := os.MkdirTemp(root, "")
		s := &workspaceCopy{store: Folder(operator), dir: sandbox, journal: &journal{}}
		edit(t, operator, "first")
		require.NoError(t, s.push(t.Context(), session))
		first := filesOf(operator)
		edit(t, operator, "operator")
		edit(t, sandbox, "agent")
		operators, agents := filesOf(operator), filesOf(sandbox)
		if _, err := s.pull(t.Context(), session); err != nil {
			t.Fatal(err)
		}

		got := filesOf(operator)
		if maps.Equal(first, operators) && !maps.Equal(got, agents) {
			t.Fatalf("with no conflict, got %q, want %q", got, agents)
		}
		for name, content := range operators {
			untouched := content != "" && agents[name] == content
			if (untouched || strings.HasPrefix(content, "operator")) && got[name] != content {
				t.Fatalf("the operator's %s is lost: %q", name, got)
			}
		}
		for name, content := range agents {
			if strings.HasPrefix(content, "agent") && !slices.Contains(slices.Collect(maps.Values(got)), content) {
				t.Fatalf("the agent's %s is lost: %q", name, got)
			}
		}
	})
}

func TestAStreamIsRefusedByWhatItsEntriesClaimTogether(t *testing.T) {
	var stream bytes.Buffer
	out := tar.NewWriter(&stream)
	for range 2 {
		_ = out.WriteHeader(&tar.Header{Name: "again", Size: 3})
		_, _ = out.Write([]byte("abc"))
	}
	_ = out.Close()
	for room, want := range map[int64]error{6: nil, 5: tree.ErrTooLarge} {
		if _, err := scan(bytes.NewReader(stream.Bytes()), room, nil); !errors.Is(err, want) {
			t.Errorf("with room for %d bytes: %v, want %v", room, err, want)
		}
	}
}

func TestAConflictNeverTakesTheNameOfAnEarlierOne(t *testing.T) {
	agents := entry{sum: [32]byte{1}}
	operators := entry{sum: [32]byte{2}}
	edited := entry{sum: [32]byte{3}}
	const beside = "a.sandbox-01000000"
	for want, there := range map[string]entry{beside: agents, beside + "-2": edited} {
		if got := planMerge(manifest{}, manifest{"a": agents}, manifest{"a": operators, beside: there}, nil).send["a"]; got != want {
			t.Errorf("sent to %s, want %s", got, want)
		}
	}
}
