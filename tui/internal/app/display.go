package app

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"
)

const (
	takeOver = ansi.SetModeAltScreenSaveCursor + ansi.HideCursor + ansi.ResetModeAutoWrap + ansi.SetModeBracketedPaste
	giveBack = ansi.ResetStyle + ansi.ResetModeBracketedPaste + ansi.SetModeAutoWrap + ansi.ShowCursor + ansi.ResetModeAltScreenSaveCursor
)

// display stands in for Bubble Tea's renderer, which wakes sixty times a second
// for ever: that costs 1% of a core when idle, and makes each frame wait for a
// tick. This one writes when the model has changed, and only the lines that did.
//
// It belongs to the interface's goroutine.
type display struct {
	*Model
	// cooked holds the terminal's own modes while the program has it.
	cooked *term.State
	shown  []string
}

func (d *display) enter() (err error) {
	if d.cooked, err = term.MakeRaw(int(os.Stdin.Fd())); err != nil {
		return fmt.Errorf("take over the terminal: %w", err)
	}
	d.measure()
	_, err = os.Stdout.WriteString(takeOver)
	return err
}

func (d *display) leave() error {
	if d.cooked == nil {
		return nil
	}
	_, err := os.Stdout.WriteString(giveBack)
	err = errors.Join(err, term.Restore(int(os.Stdin.Fd()), d.cooked))
	d.cooked = nil
	return err
}

// measure reads the terminal's size, and has the next frame drawn whole.
func (d *display) measure() {
	width, height, _ := term.GetSize(int(os.Stdout.Fd()))
	d.resize(width, height)
	d.shown = nil
}

// Update implements tea.Model.
func (d *display) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	if _, is := msg.(redrawMsg); is {
		d.measure()
		return d, nil
	}
	_, cmd := d.Model.Update(msg)
	return d, cmd
}

// View implements tea.Model. Bubble Tea calls it after each message.
func (d *display) View() string {
	if d.cooked != nil {
		d.draw(os.Stdout)
	}
	return ""
}

func (d *display) draw(terminal io.Writer) {
	lines := strings.Split(d.Model.View(), "\n")
	var out strings.Builder
	for row, line := range lines {
		if row < len(d.shown) && d.shown[row] == line {
			continue
		}
		// Erasing in place of padding keeps spaces out of what the mouse selects.
		text := strings.TrimRight(line, " ")
		out.WriteString(ansi.CursorPosition(1, row+1) + text)
		if len(text) < len(line) {
			out.WriteString(ansi.EraseLineRight)
		}
	}
	d.shown = lines
	if out.Len() > 0 {
		// A terminal that has gone also fails the read, which ends the program.
		_, _ = io.WriteString(terminal, out.String())
	}
}

// releaseTerminal gives the terminal back for as long as work runs.
func (d *display) releaseTerminal(work func() error) error {
	if err := d.leave(); err != nil {
		return err
	}
	err := work()
	return errors.Join(err, d.enter())
}
