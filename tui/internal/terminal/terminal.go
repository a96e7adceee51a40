// Package terminal runs a program in a pseudo-terminal and reads its screen as
// a person would, for tests and for the manual's pictures.
//
//	term, err := terminal.Start(exec.Command(binary), terminal.Options{})
//	term.Press("down", "space")
//	err = term.Await(terminal.Shows("BREACHED"))
package terminal

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// Options describe the terminal.
type Options struct {
	// Width and Height default to 80 and 24.
	Width, Height int
	// Silent makes a terminal that answers no query.
	Silent bool
	// Sizeless makes a terminal that reports a size of zero.
	Sizeless bool
	// Patience bounds each wait. Zero means two minutes.
	Patience time.Duration
}

// Terminal is a program running in an emulated terminal.
type Terminal struct {
	cmd      *exec.Cmd
	master   *os.File
	patience time.Duration
	modes    term.State // as they were before the program started

	changed chan struct{}
	exited  chan struct{} // closed once the program has ended and all it wrote is read

	mu       sync.Mutex
	emulator *vt.Emulator
	output   bytes.Buffer
}

// Start runs cmd with the terminal as its controlling one.
func Start(cmd *exec.Cmd, o Options) (*Terminal, error) {
	master, slave, err := openPair()
	if err != nil {
		return nil, err
	}
	defer slave.Close()
	width, height := cmp.Or(o.Width, 80), cmp.Or(o.Height, 24)
	t := &Terminal{
		cmd: cmd, master: master, patience: cmp.Or(o.Patience, 2*time.Minute),
		changed: make(chan struct{}, 1), exited: make(chan struct{}), emulator: vt.NewEmulator(width, height),
	}
	if t.modes, err = t.readModes(); err == nil && !o.Sizeless {
		err = t.Resize(width, height)
	}
	cmd.Stdin = slave
	cmd.Stdout = slave
	cmd.Stderr = slave
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, errors.Join(err, master.Close())
	}
	go t.answer(o.Silent)
	go t.read()
	return t, nil
}

// openPair returns a master whose reads end when it is closed, as a hang-up needs.
func openPair() (master, slave *os.File, err error) {
	blocking, slave, err := pty.Open()
	if err != nil {
		return nil, nil, fmt.Errorf("open a pseudo-terminal: %w", err)
	}
	defer blocking.Close()
	fd, err := unix.FcntlInt(blocking.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err == nil {
		err = unix.SetNonblock(fd, true)
	}
	if err != nil {
		return nil, nil, errors.Join(err, slave.Close())
	}
	return os.NewFile(uintptr(fd), "pty"), slave, nil
}

func (t *Terminal) answer(silent bool) {
	replies := make([]byte, 256)
	for {
		n, err := t.emulator.Read(replies)
		if err != nil {
			return
		}
		if !silent {
			_, _ = t.master.Write(replies[:n])
		}
	}
}

func (t *Terminal) read() {
	chunk := make([]byte, 64<<10)
	for {
		n, err := t.master.Read(chunk)
		t.mu.Lock()
		t.output.Write(chunk[:n])
		_, _ = t.emulator.Write(chunk[:n])
		t.mu.Unlock()
		select {
		case t.changed <- struct{}{}:
		default:
		}
		if err != nil {
			break
		}
	}
	// Emulator.Close would race with the Read that this ends.
	if replies, ok := t.emulator.InputPipe().(io.Closer); ok {
		_ = replies.Close()
	}
	_ = t.cmd.Wait()
	close(t.exited)
}

func (t *Terminal) control(use func(fd int) error) error {
	raw, err := t.master.SyscallConn()
	if err != nil {
		return err
	}
	var inner error
	err = raw.Control(func(fd uintptr) { inner = use(int(fd)) })
	return errors.Join(err, inner)
}

func (t *Terminal) readModes() (modes term.State, err error) {
	err = t.control(func(fd int) error {
		state, err := term.GetState(fd)
		if err == nil {
			modes = *state
		}
		return err
	})
	return modes, err
}

// Resize changes the terminal's size.
func (t *Terminal) Resize(width, height int) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.emulator.Resize(width, height)
	return t.control(func(fd int) error {
		return unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Col: uint16(width), Row: uint16(height)})
	})
}

// Screen returns the text in view.
func (t *Terminal) Screen() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.emulator.String()
}

// Output returns every byte that the program has written.
func (t *Terminal) Output() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.output.String()
}

// Process returns the program's process.
func (t *Terminal) Process() *os.Process { return t.cmd.Process }

// Wait returns the program's exit status, which is -1 if a signal killed it.
func (t *Terminal) Wait() (int, error) {
	select {
	case <-t.exited:
		return t.cmd.ProcessState.ExitCode(), nil
	case <-time.After(t.patience):
		return 0, fmt.Errorf("the program is still running:\n%s", t.Screen())
	}
}

// Restored returns an error naming what the program left changed in the terminal.
func (t *Terminal) Restored() error {
	modes, err := t.readModes()
	t.mu.Lock()
	defer t.mu.Unlock()
	const pasteOn, pasteOff, wrapOn, wrapOff = "\x1b[?2004h", "\x1b[?2004l", "\x1b[?7h", "\x1b[?7l"
	switch output := t.output.String(); {
	case err != nil:
		return err
	case modes != t.modes:
		return errors.New("the terminal is still in raw mode")
	case t.emulator.IsAltScreen():
		return errors.New("the terminal is still on the alternate screen")
	case t.emulator.CursorHidden():
		return errors.New("the cursor is still hidden")
	case strings.LastIndex(output, pasteOn) > strings.LastIndex(output, pasteOff):
		return errors.New("bracketed paste is still on")
	case strings.LastIndex(output, wrapOff) > strings.LastIndex(output, wrapOn):
		return errors.New("long lines still do not wrap")
	}
	return nil
}

// Close hangs up, as closing a window does, and waits for the program to end.
// One that will not is killed, and that is an error.
func (t *Terminal) Close() error {
	_ = t.master.Close()
	_, err := t.Wait()
	if err != nil {
		_ = t.cmd.Process.Kill()
		<-t.exited
	}
	return err
}
