package ui

import (
	"cmp"
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"blastlab/engine/text"
)

// readable is the widest that a dialog of prose gets.
const readable = 100

// Close closes a dialog that takes no text.
var Close = NewKey("esc enter q", "close", "")

// Arrows stands in a footer for the keys that move up and down.
var Arrows = Key{Shown: "↑↓", Short: "move"}

// Action is a key of a [Pager], and what it does.
type Action struct {
	Key Key
	// Do reports whether the dialog is done.
	Do func() (done bool)
}

// Pager is a dialog of text that scrolls.
type Pager struct {
	Title string
	// Lines draws the text for a width.
	Lines   func(width int) []string
	Actions []Action
	// Width is the widest that the box gets. Zero means a width fit for prose.
	Width int
	// Selectable leaves out the sides of the box, which the mouse would select with the text.
	Selectable bool

	scroll Scroll
}

// Key implements Dialog.
func (p *Pager) Key(msg tea.KeyMsg) bool {
	for _, action := range p.Actions {
		if action.Key.Is(msg) {
			return action.Do()
		}
	}
	return !p.scroll.Key(msg) && Close.Is(msg)
}

// View implements Dialog.
func (p *Pager) View(t Theme, size Size) []string {
	if !p.Selectable {
		size.W = min(size.W, cmp.Or(p.Width, readable))
	}
	lines := p.Lines(size.Inner().W)
	size.H = min(size.H, len(lines)+2)
	lines = p.scroll.Window(lines, 0, size.Inner().H)
	box := t.Panel(Panel{Title: p.Title, Foot: p.scroll.More(), Focused: true}, lines, size)
	if p.Selectable && len(box) > 2 {
		copy(box[1:], lines)
	}
	return box
}

// Footer implements Dialog.
func (p *Pager) Footer() []Key {
	var keys []Key
	for _, action := range p.Actions {
		keys = append(keys, action.Key)
	}
	if p.scroll.More() != "" {
		keys = append(keys, Arrows.As("scroll"))
	}
	return append(keys, Close)
}

// Confirm returns a dialog that asks before doing something. Only y agrees.
func (t Theme) Confirm(title, question, verb string, yes func()) Dialog {
	return &Pager{
		Title: title,
		Width: 68,
		Lines: func(width int) []string { return Wrap(question, width) },
		Actions: []Action{
			{NewKey("y", verb, ""), func() bool { yes(); return true }},
			{NewKey("n", "no", ""), func() bool { return true }},
		},
	}
}

// Item is one choice of a [Picker]. Its texts are unpainted.
type Item struct {
	Label string
	// Note follows the label, in Tone. Detail is shown under the list while the item is selected.
	Note, Detail string
	Tone         Tone
	Choose       func()
}

// Picker is a dialog that chooses one item.
type Picker struct {
	Title string
	// Items is asked for each frame, so the list can fill in while it is open.
	Items  func() []Item
	Cursor Cursor
}

// Pick returns a picker over a fixed list, with the cursor on the item labelled current.
func Pick(title, current string, items ...Item) *Picker {
	at := slices.IndexFunc(items, func(item Item) bool { return item.Label == current })
	return &Picker{Title: title, Items: func() []Item { return items }, Cursor: Cursor{Index: max(at, 0)}}
}

// Key implements Dialog.
func (p *Picker) Key(msg tea.KeyMsg) bool {
	items := p.Items()
	if p.Cursor.Key(msg, len(items)) {
		return false
	}
	if Accept.Is(msg) && len(items) > 0 {
		items[p.Cursor.Index].Choose()
	}
	return Close.Is(msg)
}

// View implements Dialog.
func (p *Picker) View(t Theme, size Size) []string {
	size.W = min(size.W, 76)
	items, width := p.Items(), size.Inner().W
	p.Cursor.Clamp(len(items))
	labels, detailHeight := 0, 0
	for _, item := range items {
		labels = max(labels, Width(text.Line(item.Label)))
		if item.Detail != "" {
			detailHeight = max(detailHeight, min(len(Wrap(item.Detail, width))+1, size.H/3))
		}
	}
	rows := make([]string, len(items))
	for i, item := range items {
		row := Fit(text.Line(item.Label), labels+2) + t.Paint(item.Tone, text.Line(item.Note))
		rows[i] = "  " + row
		if i == p.Cursor.Index {
			rows[i] = t.Highlight("› "+row, width)
		}
	}
	size.H = min(size.H, len(rows)+detailHeight+2)
	lines := slices.Clone(p.Cursor.Window(rows, p.Cursor.Index, size.Inner().H-detailHeight))
	if detailHeight > 0 {
		lines = append(append(lines, ""), Clip(Wrap(items[p.Cursor.Index].Detail, width), Size{width, detailHeight - 1})...)
	}
	return t.Panel(Panel{Title: p.Title, Foot: p.Cursor.More(len(rows)), Focused: true}, lines, size)
}

// Footer implements Dialog.
func (p *Picker) Footer() []Key { return []Key{Arrows, Accept, Back.As("cancel")} }
