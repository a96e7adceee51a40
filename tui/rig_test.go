package tui

import (
	"regexp"
	"strings"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"blastlab/engine"
	"blastlab/tui/internal/app"
	"blastlab/tui/internal/desk"
	"blastlab/tui/internal/kit"
)

// rig runs the whole model on the test's goroutine, over a fake engine.
type rig struct {
	t        *testing.T
	backend  *fakeBackend
	desk     *desk.Desk
	program  app.Options
	model    *app.Model
	messages chan tea.Msg
	size     kit.Size
}

type rigOptions struct {
	provider string
	theme    kit.Theme
	prepare  func(*fakeBackend)
}

func newRig(t *testing.T, o rigOptions) *rig {
	t.Helper()
	home := t.TempDir()
	t.Setenv("BLASTLAB_HOME", home)
	t.Chdir(home)
	r := &rig{t: t, backend: newFakeBackend(t), messages: make(chan tea.Msg, 64)}
	if o.prepare != nil {
		o.prepare(r.backend)
	}
	var course engine.Config
	for _, profile := range r.backend.profiles {
		if profile.Name == "course" {
			course = profile
		}
	}
	env := kit.NewEnv(o.theme)
	t.Cleanup(func() { env.Stop()() })
	var err error
	if r.desk, err = desk.New(env, r.backend, desk.Options{Provider: o.provider, Config: course}); err != nil {
		t.Fatal(err)
	}
	r.program = assemble(r.desk, Options{})
	r.desk.PickProvider()
	r.model = app.New(env, r.program)
	r.run(r.model.Init())
	r.resize(80, 24)
	return r
}

func (r *rig) run(cmd tea.Cmd) {
	if cmd != nil {
		go func() { r.messages <- cmd() }()
	}
}

func (r *rig) send(msg tea.Msg) {
	if batch, is := msg.(tea.BatchMsg); is {
		for _, cmd := range batch {
			r.run(cmd)
		}
		return
	}
	_, cmd := r.model.Update(msg)
	r.run(cmd)
}

func (r *rig) resize(width, height int) {
	r.size = kit.Size{W: width, H: height}
	r.send(tea.WindowSizeMsg{Width: width, Height: height})
}

var namedKeys = map[string]tea.KeyType{
	"enter": tea.KeyEnter, "esc": tea.KeyEsc, "tab": tea.KeyTab, "space": tea.KeySpace, "ctrl+u": tea.KeyCtrlU,
	"up": tea.KeyUp, "down": tea.KeyDown, "left": tea.KeyLeft, "right": tea.KeyRight, "end": tea.KeyEnd,
}

// press sends named keys, and types anything else.
func (r *rig) press(keys ...string) {
	for _, key := range keys {
		if kind, named := namedKeys[key]; named {
			r.send(tea.KeyMsg{Type: kind})
		} else {
			r.send(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(key)})
		}
	}
}

func (r *rig) paste(text string) {
	r.send(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(strings.ReplaceAll(text, "\n", "\r")), Paste: true})
}

var paint = regexp.MustCompile(`\x1b\[[0-9;]*m`)

// screen returns the frame's text, having checked that it fills the terminal
// exactly and holds no control sequence but paint.
func (r *rig) screen() string {
	r.t.Helper()
	frame := r.model.View()
	text := paint.ReplaceAllString(frame, "")
	if strings.ContainsAny(text, "\x1b\x07\r\t\u202e") {
		r.t.Fatalf("a control character reached the terminal:\n%q", text)
	}
	lines := strings.Split(text, "\n")
	for _, line := range lines {
		if ansi.StringWidth(line) != r.size.W || len(lines) != r.size.H {
			r.t.Fatalf("the frame is not %v:\n%s", r.size, text)
		}
	}
	return text
}

// see handles messages until every pattern is on the screen.
func (r *rig) see(patterns ...string) {
	r.t.Helper()
	deadline := time.After(30 * time.Second)
	for {
		screen, missing := r.screen(), ""
		for _, pattern := range patterns {
			if !regexp.MustCompile(pattern).MatchString(screen) {
				missing = pattern
			}
		}
		if missing == "" {
			return
		}
		select {
		case msg := <-r.messages:
			r.send(msg)
		case <-deadline:
			r.t.Fatalf("never saw %q:\n%s", missing, screen)
		}
	}
}

// lacks checks the screen as it is now.
func (r *rig) lacks(pattern string) {
	r.t.Helper()
	if screen := r.screen(); regexp.MustCompile(pattern).MatchString(screen) {
		r.t.Fatalf("the screen shows %q:\n%s", pattern, screen)
	}
}

// Finished matches the Bench's status line once a run is over.
const Finished = `  \d+\.\ds`
