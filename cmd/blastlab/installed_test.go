package main

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"blastlab/engine"
)

// buildBinary builds blastlab as a user would: plainly, with cgo as it comes.
func buildBinary(t testing.TB) string {
	t.Helper()
	binary := filepath.Join(t.TempDir(), "blastlab")
	if output, err := exec.Command("go", "build", "-o", binary, ".").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return binary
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
