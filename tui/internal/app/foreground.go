package app

import (
	"context"
	"io"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"blastlab/tui/internal/ui"
)

// Foreground is work that has the terminal to itself. A signal ends its context.
type Foreground func(ctx context.Context, in io.Reader, out io.Writer) error

type foregroundMsg struct {
	work Foreground
	done func(error)
}

// HandOver gives the terminal to work, takes it back, and calls done.
func HandOver(env *ui.Env, work Foreground, done func(error)) {
	env.Do(func() tea.Msg { return foregroundMsg{work, done} })
}

// foreground runs one Foreground at a time as a tea.ExecCommand. While it does,
// the model gets no messages, so signals reach it by interrupt.
type foreground struct {
	// releaseTerminal runs work with the terminal given back.
	releaseTerminal func(work func() error) error
	run             func() error
	in              io.Reader
	out             io.Writer

	mu     sync.Mutex
	cancel context.CancelFunc
}

func (f *foreground) SetStdin(in io.Reader)   { f.in = in }
func (f *foreground) SetStdout(out io.Writer) { f.out = out }
func (f *foreground) SetStderr(io.Writer)     {}

// start returns the command that hands the terminal over. A second request meanwhile is dropped.
func (f *foreground) start(msg foregroundMsg) tea.Cmd {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.cancel != nil {
		return nil
	}
	ctx, cancel := context.WithCancel(context.Background())
	f.cancel = cancel
	f.run = func() error {
		err := msg.work(ctx, f.in, f.out)
		if ctx.Err() == nil {
			return err
		}
		return nil
	}
	return tea.Exec(f, func(err error) tea.Msg {
		f.interrupt()
		return callMsg(func() { msg.done(err) })
	})
}

func (f *foreground) Run() error { return f.releaseTerminal(f.run) }

// interrupt ends the work's context, and reports whether there was any.
func (f *foreground) interrupt() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	cancel := f.cancel
	f.cancel = nil
	if cancel != nil {
		cancel()
	}
	return cancel != nil
}

// suspend stops the process group, as ctrl+z would if the terminal were not raw.
func suspend(context.Context, io.Reader, io.Writer) error {
	resumed := make(chan os.Signal, 1)
	signal.Notify(resumed, syscall.SIGCONT)
	defer signal.Stop(resumed)
	err := syscall.Kill(0, syscall.SIGTSTP)
	select {
	case <-resumed:
	case <-time.After(time.Second): // With no shell to go back to, the signal is ignored.
	}
	return err
}
