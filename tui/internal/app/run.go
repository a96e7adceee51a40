// Package app is the program around the screens: the one Bubble Tea model, with
// the tab bar, the footer, help, dialogs, and an orderly way out. [Run] shows
// any set of screens, so the workbench and the demo player share it.
package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"

	tea "github.com/charmbracelet/bubbletea"

	"blastlab/engine/text"
	"blastlab/tui/internal/ui"
)

// Tab is a screen and its name.
type Tab struct {
	Title  string
	Screen ui.Screen
}

// Options say what to show.
type Options struct {
	// Tabs are the screens. A lone screen also gets the tab bar's line.
	Tabs []Tab
	// First is the index of the tab to start on.
	First int
	// Actions are keys that work on every screen that does not use them itself.
	Actions []ui.Action
	// Paste gets what is pasted while no dialog is open.
	Paste func(string)
	// Close removes what the screens' work left. It runs once that work has ended.
	Close func(context.Context) error
}

// InterruptedError reports that a signal, or a second ctrl+c, ended the program.
type InterruptedError struct {
	Signal syscall.Signal
	// Unfinished says why the clean-up did not complete. It is nil if it did.
	Unfinished error
}

func (e *InterruptedError) Error() string {
	if e.Unfinished == nil {
		return "ended by signal: " + e.Signal.String()
	}
	return fmt.Sprintf("not everything was removed: %v; the next start, or `blastlab clean`, removes the rest", e.Unfinished)
}

// NewEnv returns an Env whose theme honours NO_COLOR and a locale that is not UTF-8.
func NewEnv(ascii bool) *ui.Env {
	return ui.NewEnv(ui.NewTheme(os.Getenv("NO_COLOR") == "", ascii || !unicodeLocale()))
}

// unicodeLocale trusts a terminal with no locale at all: that is most containers.
func unicodeLocale() bool {
	for _, name := range []string{"LC_ALL", "LC_CTYPE", "LANG"} {
		if locale := strings.ToLower(os.Getenv(name)); locale != "" {
			return strings.Contains(strings.ReplaceAll(locale, "-", ""), "utf8")
		}
	}
	return true
}

// Run shows the screens until the user quits, ctx ends or a signal arrives. On
// every way out the terminal is restored and the clean-up runs.
func Run(ctx context.Context, env *ui.Env, o Options) error {
	m := New(env, o)
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer signal.Stop(signals)
	defer func() {
		if !m.forced {
			_ = m.tearDown()() // Only a panic gets here with this still to do.
		}
	}()

	received, err := m.play(ctx, signals)
	if m.forced {
		return &InterruptedError{cmp.Or(received, syscall.SIGINT), errors.New("you chose not to wait")}
	}
	unfinished := m.tearDown()()
	if received == 0 && len(signals) > 0 {
		// A terminal that closes fails the program's read before its signal arrives.
		received, _ = (<-signals).(syscall.Signal)
	}
	if received != 0 {
		return &InterruptedError{received, unfinished}
	}
	return errors.Join(err, unfinished)
}

// play runs the model on the terminal, and gives that back however it ends.
func (m *Model) play(ctx context.Context, signals <-chan os.Signal) (received syscall.Signal, err error) {
	screen := &display{Model: m}
	m.foreground.releaseTerminal = screen.releaseTerminal
	// Bubble Tea's own handlers would quit without the clean-up, and miss SIGHUP.
	program := tea.NewProgram(screen, tea.WithoutRenderer(), tea.WithoutSignalHandler(), tea.WithoutCatchPanics())
	defer text.OnWarning(func(message string) {
		go program.Send(callMsg(func() { m.env.Notify(ui.Unsure, message) }))
	})()
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	defer signal.Stop(resized)
	defer func() { err = errors.Join(err, screen.leave()) }()
	if err := screen.enter(); err != nil {
		return 0, err
	}

	var watchers sync.WaitGroup
	var first syscall.Signal
	watchers.Go(func() { first = m.relay(ctx, signals, program) })
	watchers.Go(func() {
		for {
			select {
			case <-m.ended:
				return
			case <-resized:
				program.Send(redrawMsg{})
			}
		}
	})
	defer func() {
		close(m.ended)
		watchers.Wait()
		received = first
	}()
	_, err = program.Run()
	return 0, err
}

// relay asks the program to quit at the end of ctx and at each signal, and returns the first signal.
func (m *Model) relay(ctx context.Context, signals <-chan os.Signal, program *tea.Program) (first syscall.Signal) {
	for cancelled := ctx.Done(); ; {
		select {
		case <-m.ended:
			return first
		case <-cancelled:
			cancelled = nil
			m.foreground.interrupt()
			program.Send(quitMsg{})
		case s := <-signals:
			if m.foreground.interrupt() && s == syscall.SIGINT {
				continue // That ctrl+c was meant for the work that has the terminal.
			}
			// Only SIGINT means impatience: a closing terminal can hang up twice.
			program.Send(quitMsg{force: first != 0 && s == syscall.SIGINT})
			if first == 0 {
				first, _ = s.(syscall.Signal)
			}
		}
	}
}
