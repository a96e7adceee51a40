// Package bench is the workbench's first screen: flags on the left, and on the
// right what real attacks did under them. Each change is measured at once.
package bench

import (
	tea "github.com/charmbracelet/bubbletea"

	"blastlab/engine"
	"blastlab/tui/internal/state"
	"blastlab/tui/internal/ui"
)

var (
	toggleKey   = ui.NewKey("space", "toggle", "turn the flag on or off, and measure again")
	editKey     = ui.NewKey("e", "edit", "edit the flag's value")
	panelKey    = ui.NewKey("tab shift+tab", "attacks", "move between the flags and the attacks")
	evidenceKey = ui.NewKey("enter", "evidence", "show the evidence for the marked attack")
	pictureKey  = ui.NewKey("b", "picture", "show the blast radius as a picture")
	copyKey     = ui.NewKey("y", "copy", "show and copy the docker run line")
	saveKey     = ui.NewKey("s", "save", "save the flags as a profile")
	aboutKey    = ui.NewKey("a", "about", "show what was measured on, and what became of each setting")
	shellKey    = ui.NewKey("!", "shell", "open a shell in this sandbox, among decoys")
	hardenKey   = ui.NewKey("H", "harden", "search by experiment for the fewest flags to add")
	undoKey     = ui.NewKey("u", "undo", "undo the last change")
	againKey    = ui.NewKey("r", "again", "measure again")
)

// Screen is the Bench.
type Screen struct {
	shared *state.Shared
	// shell opens the decoy shell.
	shell func()

	run    measurement
	job    ui.Job
	flags  flagList
	list   resultList
	onList bool
	// touched is the flag whose change is being measured, if it was one flag.
	touched string
	command commandLine
	// inFront is true between Show and Hide, and due while a change awaits the next Show.
	inFront, due bool
	welcome      welcome
}

// New returns the Bench. It measures nothing until it is shown.
func New(d *state.Shared, shell func()) *Screen {
	s := &Screen{shared: d, shell: shell, due: true, welcome: newWelcome(), flags: flagList{values: map[string]string{}}}
	d.OnChange(func(first []engine.Surface) {
		s.touched = ""
		s.measure(first)
	})
	return s
}

// Show implements ui.Screen.
func (s *Screen) Show() {
	s.inFront = true
	if s.due {
		s.measure(nil)
	}
}

// Hide implements ui.Hider. A run in progress carries on.
func (s *Screen) Hide() { s.inFront = false }

// Key implements ui.Screen.
func (s *Screen) Key(msg tea.KeyMsg) bool {
	s.welcome.dismiss(s.shared.Env)
	switch {
	case panelKey.Is(msg):
		s.onList = !s.onList
	case ui.Left.Is(msg), ui.Right.Is(msg):
		s.onList = ui.Right.Is(msg)
	case toggleKey.Is(msg):
		s.toggle()
	case editKey.Is(msg):
		s.edit()
	case evidenceKey.Is(msg):
		s.openEvidence()
	case pictureKey.Is(msg):
		s.shared.Open(pictureDialog{s})
	case copyKey.Is(msg):
		s.openCommand()
	case saveKey.Is(msg):
		s.shared.AskToSaveProfile()
	case aboutKey.Is(msg):
		s.OpenAbout()
	case shellKey.Is(msg):
		s.shell()
	case hardenKey.Is(msg):
		s.harden()
	case undoKey.Is(msg):
		s.shared.Undo()
	case againKey.Is(msg):
		s.touched = ""
		s.measure(nil)
	case s.shared.Key(msg):
	case s.onList:
		return s.list.key(s.shared.Env, msg, s.rows())
	default:
		return s.flags.key(s.shared.Env, msg)
	}
	return true
}

// Footer implements ui.Screen.
func (s *Screen) Footer() []ui.Key {
	choose := []ui.Key{state.ProviderKey, state.ProfileKey, state.PostureKey, copyKey}
	rest := []ui.Key{pictureKey, ui.Find, saveKey, undoKey, hardenKey, shellKey, aboutKey, state.OpenKey, ui.Export}
	var first []ui.Key
	switch flag, _ := s.flags.selected(); {
	case s.run.err != nil:
		first = []ui.Key{againKey.As("try again"), toggleKey}
	case s.onList:
		first = []ui.Key{evidenceKey, panelKey.As("flags")}
	case flag.Value != "":
		first = []ui.Key{toggleKey, editKey, panelKey}
	default:
		first = []ui.Key{toggleKey, panelKey}
	}
	return append(append(first, choose...), rest...)
}

// Help implements ui.Screen.
func (s *Screen) Help() ui.KeyGroup {
	return ui.KeyGroup{Title: "Bench", Keys: []ui.Key{
		toggleKey, editKey, panelKey, evidenceKey, state.ProviderKey, state.ProfileKey, state.PostureKey,
		pictureKey, copyKey, saveKey, shellKey, hardenKey, aboutKey, undoKey, againKey,
	}}
}

// Export offers the finished run as a report, and the flags as a file.
func (s *Screen) Export() {
	if !s.run.done {
		s.shared.ExportRun(nil)
		return
	}
	report := s.run.report
	s.shared.ExportRun(&report)
}
