// Package stage runs one screen inside the real frame, on a test's goroutine.
package stage

import (
	"regexp"
	"strings"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"blastlab/tui/internal/app"
	"blastlab/tui/internal/kit"
)

const patience = time.Minute

// Stage is a program of the given screens, at 80x24 until it is resized.
type Stage struct {
	t     testing.TB
	env   *kit.Env
	model *app.Model
	size  kit.Size
}

// New shows the first of the screens. A second one makes room for the tab bar.
func New(t testing.TB, env *kit.Env, screens ...kit.Screen) *Stage {
	var tabs []app.Tab
	for _, screen := range screens {
		tabs = append(tabs, app.Tab{Title: "Tab", Screen: screen})
	}
	s := &Stage{t: t, env: env, model: app.New(env, app.Options{Tabs: tabs})}
	t.Cleanup(func() { env.Stop()() })
	s.model.Init()
	s.Resize(kit.Size{W: 80, H: 24})
	return s
}

// Resize changes the terminal's size.
func (s *Stage) Resize(size kit.Size) {
	s.size = size
	s.model.Update(tea.WindowSizeMsg{Width: size.W, Height: size.H})
}

var named = map[string]tea.KeyType{
	"enter": tea.KeyEnter, "esc": tea.KeyEsc, "space": tea.KeySpace,
	"up": tea.KeyUp, "down": tea.KeyDown, "left": tea.KeyLeft, "right": tea.KeyRight,
}

// Press sends keys by name, types anything else, and draws a frame after each.
func (s *Stage) Press(keys ...string) {
	s.t.Helper()
	for _, key := range keys {
		if kind, ok := named[key]; ok {
			s.model.Update(tea.KeyMsg{Type: kind})
		} else {
			s.model.Update(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(key)})
		}
		s.Frame()
	}
}

var paint = regexp.MustCompile(`\x1b\[[0-9;]*m`)

// Frame returns the frame's text. It fails the test unless the frame fills the
// terminal exactly, and holds no control sequence but paint.
func (s *Stage) Frame() string {
	s.t.Helper()
	frame := paint.ReplaceAllString(s.model.View(), "")
	lines := strings.Split(frame, "\n")
	if len(lines) != s.size.H || kit.Widest(lines) != s.size.W || strings.ContainsAny(frame, "\x1b\x07\r\t\u202e") {
		s.t.Fatalf("the frame is not %v of plain text:\n%q", s.size, frame)
	}
	return frame
}

// Shows reports whether the pattern is in the frame as it is now.
func (s *Stage) Shows(pattern string) bool {
	s.t.Helper()
	return regexp.MustCompile(pattern).MatchString(s.Frame())
}

// Until applies the results of background work until done says so.
func (s *Stage) Until(what string, done func() bool) {
	s.t.Helper()
	for deadline := time.After(patience); !done(); {
		select {
		case <-s.env.Posted():
			s.env.Apply()
		case <-deadline:
			s.t.Fatalf("waited in vain for %s:\n%s", what, s.Frame())
		}
	}
}

// See waits for each pattern in turn.
func (s *Stage) See(patterns ...string) {
	s.t.Helper()
	for _, pattern := range patterns {
		s.Until(pattern, func() bool { return s.Shows(pattern) })
	}
}

// Lacks fails the test if the pattern is in the frame as it is now.
func (s *Stage) Lacks(pattern string) {
	s.t.Helper()
	if s.Shows(pattern) {
		s.t.Fatalf("the frame shows %q:\n%s", pattern, s.Frame())
	}
}
