package ui

import (
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"
)

// Key is one row of the key table. The same value matches a press and writes
// the footer, the help screen and the manual.
type Key struct {
	// Presses are Bubble Tea's names for the keys, but "space" for the space bar.
	// The footer shows the first.
	Presses []string
	// Short is a word or two for the footer, and Help a phrase for the help screen.
	Short, Help string
	// Shown replaces the presses wherever they are written, as in "1-6".
	Shown string
}

// NewKey returns a key whose presses are separated by spaces.
func NewKey(presses, short, help string) Key {
	return Key{Presses: strings.Fields(presses), Short: short, Help: help}
}

// Is reports whether the press is this key.
func (k Key) Is(msg tea.KeyMsg) bool {
	name := msg.String()
	if name == " " {
		name = "space"
	}
	return !msg.Paste && slices.Contains(k.Presses, name)
}

// As returns the key with another word for the footer.
func (k Key) As(short string) Key {
	k.Short = short
	return k
}

// Names returns the presses as people write them.
func (k Key) Names() []string {
	if k.Shown != "" {
		return []string{k.Shown}
	}
	return k.Presses
}

// KeyGroup is one section of the key table.
type KeyGroup struct {
	Title string
	Keys  []Key
}

// Keys that mean the same on every screen that has them.
var (
	Up       = NewKey("up k", "up", "move up")
	Down     = NewKey("down j", "down", "move down")
	Left     = NewKey("left h", "left", "move left")
	Right    = NewKey("right l", "right", "move right")
	PageUp   = NewKey("pgup ctrl+u", "page up", "move a page up")
	PageDown = NewKey("pgdown ctrl+d", "page down", "move a page down")
	Top      = NewKey("g home", "top", "go to the top")
	Bottom   = NewKey("G end", "bottom", "go to the bottom")
	Accept   = NewKey("enter", "choose", "open or choose what is selected")
	Back     = NewKey("esc", "back", "close a dialog, or drop the filter")
	Find     = NewKey("/", "filter", "filter the list")
	Export   = NewKey("x", "export", "export what the screen shows")
)

// Moves is the key table's section on moving about.
var Moves = KeyGroup{"Moving", []Key{Up, Down, Left, Right, PageUp, PageDown, Top, Bottom, Accept, Back, Find}}

// Hints writes keys as the footer does.
func (t Theme) Hints(keys ...Key) string {
	hints := make([]string, len(keys))
	for i, key := range keys {
		hints[i] = t.Paint(Accent, key.Names()[0]) + " " + key.Short
	}
	return strings.Join(hints, "  ")
}
