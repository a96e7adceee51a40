package benchmark

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/creack/pty"
)

const (
	startTarget = 3
	minimalName = "a minimal Bubble Tea program"
)

// start measures --help and the first frame. Their baseline is another program,
// which can be built only in a checkout.
func (b *Bench) start(ctx context.Context) ([]Figure, error) {
	minimal := filepath.Join(b.scratch, "minimal")
	_, noBaseline := runProcess(ctx, "go", "build", "-o", minimal, "blastlab/tui/internal/cmd/minimal")
	var figures []Figure
	for _, m := range []struct {
		id, what string
		time     func(program string) (time.Duration, error)
	}{
		{"help", "--help", func(program string) (time.Duration, error) { return medianProcess(ctx, 10*b.Rounds, program, "--help") }},
		{"first-frame", "first frame of the workbench", func(program string) (time.Duration, error) {
			return median(3*b.Rounds, func() (time.Duration, error) { return b.firstFrame(ctx, program) })
		}},
	} {
		ours, err := m.time(b.self)
		if err != nil {
			return nil, err
		}
		if noBaseline != nil {
			figures = append(figures, Figure{ID: m.id, What: m.what, Value: ours.Seconds() * 1000, Unit: "ms", Skipped: "its baseline needs Go and a checkout"})
			continue
		}
		baseline, err := m.time(minimal)
		if err != nil {
			return nil, err
		}
		figures = append(figures, ratio(m.id, m.what, ours, minimalName, baseline, startTarget))
	}
	return figures, nil
}

// firstFrame times a program in a pseudo-terminal until it has drawn its name.
func (b *Bench) firstFrame(ctx context.Context, program string) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	cmd := command(ctx, program)
	// Bubble Tea asks such a terminal nothing, so the baseline does not wait for an answer.
	cmd.Env = append(os.Environ(), "TERM=tmux-256color", "BLASTLAB_HOME="+b.scratch)
	started := time.Now()
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 80})
	if err != nil {
		return 0, err
	}
	defer func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_, _ = io.Copy(io.Discard, terminal)
		_ = cmd.Wait()
		_ = terminal.Close()
	}()
	var drawn []byte
	for chunk := make([]byte, 4096); !bytes.Contains(drawn, []byte("blastlab")); {
		n, err := terminal.Read(chunk)
		drawn = append(drawn, chunk[:n]...)
		if err != nil {
			return 0, fmt.Errorf("%s drew only %q: %w", program, drawn, err)
		}
	}
	return time.Since(started), nil
}
