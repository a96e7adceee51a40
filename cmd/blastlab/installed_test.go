package main

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"blastlab/engine"
)

// binDir holds the binary under test, and goes when the tests end.
var binDir string

var built = sync.OnceValues(func() ([]byte, error) { return exec.Command("go", "build", "-o", binDir, ".").CombinedOutput() })

// buildBinary builds blastlab once, as a user would: plainly, with cgo as it comes.
func buildBinary(t testing.TB) string {
	t.Helper()
	if output, err := built(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return filepath.Join(binDir, "blastlab")
}

// installed is the real binary, with a home and a daemon of its own.
type installed struct{ binary, home, dockerHost string }

func (i installed) command(args ...string) *exec.Cmd {
	cmd := exec.Command(i.binary, args...)
	cmd.Env = append(os.Environ(), "BLASTLAB_HOME="+i.home, "DOCKER_HOST="+i.dockerHost)
	return cmd
}

// decode runs a command that prints JSON. Exit status 3 with a result is no failure here.
func decode[T engine.Report | engine.Matrix](t testing.TB, cmd *exec.Cmd) (result T) {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Args, cmd.Stderr = append(cmd.Args, "--format", "json"), &stderr
	output, runErr := cmd.Output()
	if err := json.Unmarshal(output, &result); err != nil {
		t.Errorf("%s: %v: %s", cmd, runErr, &stderr)
	}
	return result
}
