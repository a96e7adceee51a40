// Package termtest drives the real blastlab binary in a terminal, from a test.
//
//	term := termtest.Start(t, termtest.Options{Args: []string{"--provider", "none"}})
//	term.Press("enter")
//	term.See("BREACHED")
//	term.Quit()
package termtest

import (
	"os"
	"os/exec"
	"sync"
	"testing"

	"blastlab/tui/internal/terminal"
)

var (
	buildDir string
	build    = sync.OnceValues(func() (binary string, err error) {
		if buildDir, err = os.MkdirTemp("", "blastlab-termtest-"); err != nil {
			return "", err
		}
		return terminal.Build(buildDir)
	})
)

// RemoveBinary removes the binary if one was built. Call it from TestMain, after the tests.
func RemoveBinary() {
	if buildDir != "" {
		_ = os.RemoveAll(buildDir)
	}
}

// Binary returns the path of blastlab, built once for all tests.
func Binary(t testing.TB) string {
	t.Helper()
	binary, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return binary
}

// Options say how to start blastlab.
type Options struct {
	terminal.Options
	Args []string
	// Env is added to that of a fresh user.
	Env []string
	// Home is both the working folder and BLASTLAB_HOME. Empty means a new folder.
	Home string
}

// Session is blastlab in a terminal. A wait that runs out fails the test and shows the screen.
type Session struct {
	*terminal.Terminal
	// Home is the program's working folder and BLASTLAB_HOME.
	Home string

	t testing.TB
}

// Start runs blastlab. When the test ends, its terminal is closed.
func Start(t testing.TB, o Options) *Session {
	t.Helper()
	if o.Home == "" {
		o.Home = t.TempDir()
	}
	cmd := exec.Command(Binary(t), o.Args...)
	cmd.Dir, cmd.Env = o.Home, append(terminal.Environ(o.Home), o.Env...)
	term, err := terminal.Start(cmd, o.Options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := term.Close(); err != nil {
			t.Error(err)
		}
	})
	return &Session{Terminal: term, Home: o.Home, t: t}
}

// Must fails the test if err is not nil.
func (s *Session) Must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// See waits until every pattern, a regular expression, is on the screen at once.
func (s *Session) See(patterns ...string) {
	s.t.Helper()
	s.Must(s.Await(terminal.Shows(patterns...)))
}

// Gone waits until the pattern is not on the screen.
func (s *Session) Gone(pattern string) {
	s.t.Helper()
	s.Must(s.Await(terminal.Lacks(pattern)))
}

// Ends waits for the program to exit with the status, and to leave the terminal as it found it.
func (s *Session) Ends(status int) {
	s.t.Helper()
	got, err := s.Wait()
	s.Must(err)
	if got != status {
		s.t.Fatalf("exit status %d, want %d:\n%s", got, status, s.Screen())
	}
	s.Must(s.Restored())
}

// Quit presses ctrl+c and expects a clean end.
func (s *Session) Quit() {
	s.t.Helper()
	s.Press("ctrl+c")
	s.Ends(0)
}
