// Package app is the program around the screens: the one Bubble Tea model, with
// the tab bar, the footer, help, dialogs, and an orderly way out. [Run] shows
// any set of screens, so the workbench and the demo player share it.
package app

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"

	tea "github.com/charmbracelet/bubbletea"

	"blastlab/tui/internal/kit"
)

// Tab is a screen and its name.
type Tab struct {
	Title  string
	Screen kit.Screen
}

// Options say what to show.
type Options struct {
	// Tabs are the screens. A lone screen also gets the tab bar's line.
	Tabs []Tab
	// First is the index of the tab to start on.
	First int
	// Actions are keys that work on every screen that does not use them itself.
	Actions []kit.Action
	// Paste gets what is pasted while no dialog is open.
	Paste func(string)
	// Close removes what the screens' work left. It runs once that work has ended.
	Close func(context.Context) error
}

// ErrForced is returned when the user would not wait for the clean-up.
var ErrForced = errors.New("quit before every sandbox was removed; the next start, or `blastlab clean`, removes the rest")

// NewEnv returns an Env whose theme honours NO_COLOR and a locale that is not UTF-8.
func NewEnv(ascii bool) *kit.Env {
	return kit.NewEnv(kit.NewTheme(os.Getenv("NO_COLOR") == "", ascii || !unicodeLocale()))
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
func Run(ctx context.Context, env *kit.Env, o Options) error {
	m := New(env, o)
	// Bubble Tea's own handler would quit without the clean-up, and misses SIGHUP.
	program := tea.NewProgram(m, tea.WithAltScreen(), tea.WithoutSignalHandler())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer signal.Stop(signals)

	var watcher sync.WaitGroup
	watcher.Go(func() {
		for ended, seen := ctx.Done(), 0; ; {
			select {
			case <-m.ended:
				return
			case <-ended:
				ended = nil
				program.Send(quitMsg{})
			case s := <-signals:
				// A closing terminal can hang up twice, and nobody is there to be impatient.
				if s != syscall.SIGHUP {
					seen++
				}
				program.Send(quitMsg{force: seen > 1})
			}
		}
	})
	_, err := program.Run()
	close(m.ended)
	watcher.Wait()
	if m.forced {
		return ErrForced
	}
	return errors.Join(err, m.tearDown()())
}
