package dockertest

import (
	"bufio"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

//go:embed guest.sh
var guestScript string

// Guest is an emulated Debian system with systemd, cgroup v2 and swap. It runs one script at a time.
type Guest struct {
	scripts io.Writer
	answers *bufio.Reader
}

// StartGuest boots the root filesystem "guest", or skips the test. install puts programs in a folder that is on the guest's PATH.
func StartGuest(t testing.TB, install func(folder string)) *Guest {
	t.Helper()
	root := Debian(t, "guest")
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, "bin"), 0o755); err != nil {
		t.Fatal(err)
	}
	install(filepath.Join(dir, "bin"))
	cmd := exec.CommandContext(t.Context(), "sh", "-c", guestScript, "guest", dir, root)
	var log strings.Builder
	cmd.Stderr = &log
	scripts, inErr := cmd.StdinPipe()
	answers, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Wait()
		console, _ := os.ReadFile(filepath.Join(dir, "console.log"))
		if t.Failed() {
			t.Logf("%s\n%s", &log, console[max(0, len(console)-3000):])
		}
	})
	g := &Guest{scripts: scripts, answers: bufio.NewReader(answers)}
	if line, err := g.answers.ReadString('\n'); err != nil {
		t.Fatalf("the guest did not boot: %q, %v", line, err)
	}
	return g
}

// Run runs a shell script, and returns its standard output. An error holds its standard error.
func (g *Guest) Run(as Account, script string) (string, error) {
	if _, err := fmt.Fprintln(g.scripts, as, base64.StdEncoding.EncodeToString([]byte(script))); err != nil {
		return "", err
	}
	answer, err := g.answers.ReadString('\n')
	fields := strings.Split(answer, " ")
	if err != nil || len(fields) != 3 {
		return "", errors.Join(err, fmt.Errorf("the guest answered %q", answer))
	}
	stdout, outErr := base64.StdEncoding.DecodeString(fields[1])
	stderr, errErr := base64.StdEncoding.DecodeString(fields[2])
	if fields[0] != "0" {
		err = fmt.Errorf("exit status %s: %s", fields[0], stderr)
	}
	return string(stdout), errors.Join(err, outErr, errErr)
}
