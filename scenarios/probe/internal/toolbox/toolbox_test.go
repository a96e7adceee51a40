package toolbox

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// TestMain dispatches as the probe does, so the test binary is the toolbox.
func TestMain(m *testing.M) {
	if name := filepath.Base(os.Args[0]); slices.Contains(Names(), name) {
		syscall.Exit(Main(name, os.Args[1:])) // under -cover, os.Exit adds to stderr
	}
	os.Exit(m.Run())
}

type result struct {
	stdout, stderr string
	status         int
}

// tool prepares a command in an empty folder, with nothing on its PATH.
func tool(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), self)
	cmd.Args, cmd.Dir = args, t.TempDir()
	cmd.Env = []string{"PATH=/nonexistent", "HOME=" + cmd.Dir, "GORACE=atexit_sleep_ms=0"}
	return cmd
}

func finish(t *testing.T, cmd *exec.Cmd) result {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		if _, exited := errors.AsType[*exec.ExitError](err); !exited {
			t.Fatal(err)
		}
	}
	return result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// example is a script and all that it should give.
type example struct {
	script string
	want   result
}

func prints(script, stdout string) example { return example{script, result{stdout: stdout}} }

func fails(script string, status int, stderr string) example {
	return example{script, result{stderr: stderr + "\n", status: status}}
}

func check(t *testing.T, env []string, examples ...example) {
	t.Helper()
	for _, e := range examples {
		cmd := tool(t, "sh", "-c", e.script)
		cmd.Env = append(cmd.Env, env...)
		if got := finish(t, cmd); got != e.want {
			t.Errorf("%s\n got %#v\nwant %#v", e.script, got, e.want)
		}
	}
}

func TestNamesAreSortedAndComplete(t *testing.T) {
	if !slices.IsSorted(Names()) {
		t.Errorf("not sorted: %v", Names())
	}
	for name := range strings.FieldsSeq(`sh cat echo printf ls id whoami env pwd sleep true false mkdir rm cp mv ln chmod
		touch head tail wc grep tee seq uname hostname ps kill date dd fetch curl wget`) {
		if !slices.Contains(Names(), name) {
			t.Errorf("%s is missing", name)
		}
	}
}

func TestUnknownOptionsAreRefusedWithUsage(t *testing.T) {
	for _, cmd := range commands() {
		if cmd.options == rawArgs {
			continue
		}
		got := finish(t, tool(t, cmd.name, "--frobnicate"))
		if want := cmd.name + ": unrecognized option '--frobnicate'\nUsage: " + cmd.name; got.status != 2 || !strings.HasPrefix(got.stderr, want) {
			t.Errorf("%s: %#v", cmd.name, got)
		}
	}
}
