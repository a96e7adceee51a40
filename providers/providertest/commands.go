package providertest

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"path"
	"strings"
	"sync"
	"testing"
	"time"

	"blastlab/engine"
	"blastlab/engine/wire"
)

const awkwardText = `two words, "quotes", $HOME; a=b \n é`

// noise returns the same bytes each time, with every value and both line endings among them.
func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	copy(data, "\x00\r\n\x03\x04\x1b\xff\n")
	return data
}

func exitStatus(t *testing.T, b box) {
	for want, cmd := range map[int]engine.Command{
		0: shell("true"), 7: shell("exit 7"), 137: shell("kill -9 $$"),
		127: {Args: []string{"blastlab-no-such-command"}},
	} {
		if got := b.run(t, cmd); got.Code != want || got.TimedOut {
			t.Errorf("%q: %+v, want status %d", cmd.Args, got, want)
		}
	}
}

func streams(t *testing.T, b box) {
	cmd := shell("cat; echo err >&2")
	cmd.Stdin = strings.NewReader("in\n")
	if got := b.run(t, cmd); got.stdout != "in\n" || got.stderr != "err\n" {
		t.Errorf("got %+v", got)
	}
	if got := b.run(t, engine.Command{Args: []string{"cat"}}); got.Code != 0 || got.stdout != "" {
		t.Errorf("with no input: %+v", got)
	}
	unread := shell("exit 3")
	unread.Stdin = bytes.NewReader(noise(1 << 20))
	if got := b.run(t, unread); got.Code != 3 {
		t.Errorf("with input that is never read: %+v", got)
	}
}

func environmentAndFolder(t *testing.T, b box) {
	dir := b.scratchPath(t, engine.DefaultTemp)
	must(t, b.Session().WriteFile(b.context(t), dir+"/file", strings.NewReader(""), 0o644))
	cmd := shell(`printf '%s|%s|' "$CONFORMANCE" "$ADDED"; pwd`)
	cmd.Dir, cmd.Env = dir, []string{"ADDED=for one command"}
	got := b.run(t, cmd)
	if !strings.HasPrefix(got.stdout, awkwardText+"|for one command|") || !strings.HasSuffix(got.stdout, path.Base(dir)+"\n") {
		t.Errorf("got %+v", got)
	}
}

func binaryData(t *testing.T, b box) {
	data := noise(1 << 20)
	if got := b.run(t, engine.Command{Args: []string{"cat"}, Stdin: bytes.NewReader(data)}); got.stdout != string(data) {
		t.Errorf("%d bytes came back changed, as %d; stderr %q", len(data), len(got.stdout), got.stderr)
	}
}

type counter struct{ bytes int }

func (c *counter) Write(p []byte) (int, error) {
	c.bytes += len(p)
	return len(p), nil
}

func veryLargeOutput(t *testing.T, b box) {
	size := max(4<<20, 32<<20/max(1, b.provider.Info().Slowdown))
	var received counter
	exit, err := b.Session().Exec(b.context(t), engine.Command{Args: []string{"head", "-c", fmt.Sprint(size), "/dev/zero"}, Stdout: &received})
	if err != nil || exit.Code != 0 || received.bytes != size {
		t.Errorf("got %d of %d bytes, %+v, %v", received.bytes, size, exit, err)
	}
}

func callsAtOnce(t *testing.T, b box) {
	ctx := b.context(t)
	var calls sync.WaitGroup
	for i := range 4 {
		calls.Go(func() {
			want := strings.Repeat(fmt.Sprint(i), 100_000)
			var got strings.Builder
			_, err := b.Session().Exec(ctx, engine.Command{Args: []string{"cat"}, Stdin: strings.NewReader(want), Stdout: &got})
			if err != nil || got.String() != want {
				t.Errorf("call %d got %d bytes, not its own %d: %v", i, got.Len(), len(want), err)
			}
		})
	}
	calls.Wait()
}

// linger is a command whose child leaves its session, says "started PID", and sleeps.
func (b box) linger() engine.Command {
	return engine.Command{Args: []string{b.Session().Probe().Executable, wire.ArgLinger, wire.MaxDuration.String(), "survived"}}
}

func (b box) alive(t *testing.T, pid int64) bool {
	outcome, err := b.Session().Step(b.context(t), wire.Step{Verb: wire.VerbAlive, Size: pid}, nil)
	must(t, err)
	return outcome.Done
}

func deadlineKillsTheTree(t *testing.T, b box) {
	cmd := b.linger()
	// On a slow machine the clock may run out before there is a child to kill.
	for cmd.WallClock = 250 * time.Millisecond; cmd.WallClock < wire.MaxDuration; cmd.WallClock *= 2 {
		got := b.run(t, cmd)
		if !got.TimedOut || strings.Contains(got.stdout, "survived") {
			t.Fatalf("the command outlived its %v: %+v", cmd.WallClock, got)
		}
		var pid int64
		if _, err := fmt.Sscanf(got.stdout, "started %d", &pid); err == nil {
			if b.alive(t, pid) {
				t.Error("the detached child is still running")
			}
			return
		}
	}
	t.Error("the detached child never started")
}

func cancelKillsTheTree(t *testing.T, b box) {
	ctx, cancel := context.WithCancel(b.context(t))
	defer cancel()
	lines, stdout := io.Pipe()
	cmd := b.linger()
	cmd.Stdout = stdout
	ended := make(chan error, 1)
	go func() {
		_, err := b.Session().Exec(ctx, cmd)
		ended <- errors.Join(err, stdout.Close())
	}()
	var pid int64
	reader := bufio.NewReader(lines)
	_, err := fmt.Fscanf(reader, "started %d\n", &pid)
	must(t, err)
	cancel()
	if rest, _ := io.ReadAll(reader); len(rest) > 0 {
		t.Errorf("the command went on, and printed %q", rest)
	}
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Errorf("Exec returned %v, want context.Canceled", err)
	}
	if b.alive(t, pid) {
		t.Error("the detached child is still running")
	}
}
