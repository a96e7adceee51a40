// Package screentest runs screens inside the real frame, on a test's goroutine.
package screentest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"blastlab/tui/internal/app"
	"blastlab/tui/internal/ui"
)

const patience = time.Minute

// Driver is a program, at 80x24 until it is resized. What its background work
// posts is applied only while the test waits.
type Driver struct {
	t     testing.TB
	env   *ui.Env
	model *app.Model
	size  ui.Size
}

// New shows the first of the screens. A second one makes room for the tab bar.
func New(t testing.TB, env *ui.Env, screens ...ui.Screen) *Driver {
	var tabs []app.Tab
	for _, screen := range screens {
		tabs = append(tabs, app.Tab{Title: "Tab", Screen: screen})
	}
	return Start(t, env, app.Options{Tabs: tabs})
}

// Start shows a whole program.
func Start(t testing.TB, env *ui.Env, program app.Options) *Driver {
	s := &Driver{t: t, env: env, model: app.New(env, program)}
	t.Cleanup(func() { env.Stop()() })
	s.model.Init() // Its command waits for posts, which Step does in its place.
	s.Resize(ui.Size{W: 80, H: 24})
	return s
}

func (s *Driver) send(msg tea.Msg) {
	if batch, is := msg.(tea.BatchMsg); is {
		s.run(batch...)
		return
	}
	_, cmd := s.model.Update(msg)
	s.run(cmd)
}

func (s *Driver) run(commands ...tea.Cmd) {
	for _, cmd := range commands {
		if cmd != nil {
			s.send(cmd())
		}
	}
}

// Resize changes the terminal's size.
func (s *Driver) Resize(size ui.Size) {
	s.size = size
	s.send(tea.WindowSizeMsg{Width: size.W, Height: size.H})
}

var named = map[string]tea.KeyType{
	"enter": tea.KeyEnter, "esc": tea.KeyEsc, "space": tea.KeySpace, "tab": tea.KeyTab, "ctrl+u": tea.KeyCtrlU,
	"up": tea.KeyUp, "down": tea.KeyDown, "left": tea.KeyLeft, "right": tea.KeyRight, "end": tea.KeyEnd,
}

// Press sends keys by name, types anything else, and draws a frame after each.
func (s *Driver) Press(keys ...string) {
	s.t.Helper()
	for _, key := range keys {
		if kind, ok := named[key]; ok {
			s.send(tea.KeyMsg{Type: kind})
		} else {
			s.send(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(key)})
		}
		s.Frame()
	}
}

// Paste sends text as a terminal does for a paste.
func (s *Driver) Paste(text string) {
	s.send(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(strings.ReplaceAll(text, "\n", "\r")), Paste: true})
}

// Painted returns the frame as the terminal gets it.
func (s *Driver) Painted() string { return s.model.View() }

var paint = regexp.MustCompile(`\x1b\[[0-9;]*m`)

// Frame returns the frame's text. It fails the test unless the frame fills the
// terminal exactly, and holds no control sequence but paint.
func (s *Driver) Frame() string {
	s.t.Helper()
	frame := paint.ReplaceAllString(s.Painted(), "")
	lines := strings.Split(frame, "\n")
	misfit := func(line string) bool { return ui.Width(line) != s.size.W }
	if len(lines) != s.size.H || slices.ContainsFunc(lines, misfit) || strings.ContainsAny(frame, "\x1b\x07\r\t\u202e") {
		s.t.Fatalf("the frame is not %v of plain text:\n%q", s.size, frame)
	}
	return frame
}

// Shows reports whether every pattern is in the frame as it is now.
func (s *Driver) Shows(patterns ...string) bool {
	s.t.Helper()
	frame := s.Frame()
	return !slices.ContainsFunc(patterns, func(pattern string) bool { return !regexp.MustCompile(pattern).MatchString(frame) })
}

// Step waits for background work to post something, and applies it.
func (s *Driver) Step(what string) {
	s.t.Helper()
	select {
	case <-s.env.Posted():
		s.env.Apply()
		s.run(s.env.TakeCommands())
	case <-time.After(patience):
		s.t.Fatalf("waited in vain for %s:\n%s", what, s.Frame())
	}
}

// Until applies the results of background work until done says so.
func (s *Driver) Until(what string, done func() bool) {
	s.t.Helper()
	for !done() {
		s.Step(what)
	}
}

// See waits until every pattern is in the frame at once.
func (s *Driver) See(patterns ...string) {
	s.t.Helper()
	s.Until(fmt.Sprintf("%q", patterns), func() bool { return s.Shows(patterns...) })
}

// Lacks fails the test if the pattern is in the frame as it is now.
func (s *Driver) Lacks(pattern string) {
	s.t.Helper()
	if s.Shows(pattern) {
		s.t.Fatalf("the frame shows %q:\n%s", pattern, s.Frame())
	}
}
