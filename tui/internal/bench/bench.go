// Package bench is the workbench's first screen: flags on the left, and on the
// right what real attacks did under them. Each change is measured at once.
package bench

import (
	tea "github.com/charmbracelet/bubbletea"

	"blastlab/engine"
	"blastlab/tui/internal/desk"
	"blastlab/tui/internal/kit"
)

var (
	toggleKey   = kit.NewKey("space", "toggle", "turn the flag on or off, and measure again")
	editKey     = kit.NewKey("e", "edit", "edit the flag's value")
	panelKey    = kit.NewKey("tab shift+tab", "attacks", "move between the flags and the attacks")
	evidenceKey = kit.NewKey("enter", "evidence", "show the evidence for the marked attack")
	pictureKey  = kit.NewKey("b", "picture", "show the blast radius as a picture")
	copyKey     = kit.NewKey("y", "copy", "show and copy the docker run line")
	saveKey     = kit.NewKey("s", "save", "save the flags as a profile")
	aboutKey    = kit.NewKey("a", "about", "show what was measured on, and what became of each setting")
	shellKey    = kit.NewKey("!", "shell", "open a shell in this sandbox, among decoys")
	hardenKey   = kit.NewKey("H", "harden", "search by experiment for the fewest flags to add")
	undoKey     = kit.NewKey("u", "undo", "undo the last change")
	againKey    = kit.NewKey("r", "again", "measure again")
)

// Screen is the Bench.
type Screen struct {
	desk *desk.Desk
	// shell opens the decoy shell.
	shell func()

	run    measurement
	job    kit.Job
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
func New(d *desk.Desk, shell func()) *Screen {
	s := &Screen{desk: d, shell: shell, due: true, welcome: newWelcome(), flags: flagList{values: map[string]string{}}}
	d.OnChange(func(first []engine.Surface) {
		s.touched = ""
		s.measure(first)
	})
	return s
}

// Show implements kit.Screen.
func (s *Screen) Show() {
	s.inFront = true
	if s.due {
		s.measure(nil)
	}
}

// Hide implements kit.Hider. A run in progress carries on.
func (s *Screen) Hide() { s.inFront = false }

// Key implements kit.Screen.
func (s *Screen) Key(msg tea.KeyMsg) bool {
	s.welcome.dismiss(s.desk.Env)
	switch {
	case panelKey.Is(msg):
		s.onList = !s.onList
	case kit.Left.Is(msg), kit.Right.Is(msg):
		s.onList = kit.Right.Is(msg)
	case toggleKey.Is(msg):
		s.toggle()
	case editKey.Is(msg):
		s.edit()
	case evidenceKey.Is(msg):
		s.openEvidence()
	case pictureKey.Is(msg):
		s.desk.Open(pictureDialog{s})
	case copyKey.Is(msg):
		s.openCommand()
	case saveKey.Is(msg):
		s.desk.AskToSaveProfile()
	case aboutKey.Is(msg):
		s.OpenAbout()
	case shellKey.Is(msg):
		s.shell()
	case hardenKey.Is(msg):
		s.harden()
	case undoKey.Is(msg):
		s.desk.Undo()
	case againKey.Is(msg):
		s.touched = ""
		s.measure(nil)
	case s.desk.Key(msg):
	case s.onList:
		return s.list.key(s.desk.Env, msg, s.rows())
	default:
		return s.flags.key(s.desk.Env, msg)
	}
	return true
}

// Footer implements kit.Screen.
func (s *Screen) Footer() []kit.Key {
	choose := []kit.Key{desk.ProviderKey, desk.ProfileKey, desk.PostureKey, copyKey}
	rest := []kit.Key{pictureKey, kit.Find, saveKey, undoKey, hardenKey, shellKey, aboutKey, desk.OpenKey, kit.Export}
	var first []kit.Key
	switch flag, _ := s.flags.selected(); {
	case s.run.err != nil:
		first = []kit.Key{againKey.As("try again"), toggleKey}
	case s.onList:
		first = []kit.Key{evidenceKey, panelKey.As("flags")}
	case flag.Value != "":
		first = []kit.Key{toggleKey, editKey, panelKey}
	default:
		first = []kit.Key{toggleKey, panelKey}
	}
	return append(append(first, choose...), rest...)
}

// Help implements kit.Screen.
func (s *Screen) Help() kit.KeyGroup {
	return kit.KeyGroup{Title: "Bench", Keys: []kit.Key{
		toggleKey, editKey, panelKey, evidenceKey, desk.ProviderKey, desk.ProfileKey, desk.PostureKey,
		pictureKey, copyKey, saveKey, shellKey, hardenKey, aboutKey, undoKey, againKey,
	}}
}

// Export offers the finished run as a report, and the flags as a file.
func (s *Screen) Export() {
	if !s.run.done {
		s.desk.ExportRun(nil)
		return
	}
	report := s.run.report
	s.desk.ExportRun(&report)
}
