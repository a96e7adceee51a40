package ui

import (
	"strings"

	"github.com/charmbracelet/bubbles/cursor"
	"github.com/charmbracelet/bubbles/textinput"
	tea "github.com/charmbracelet/bubbletea"

	"blastlab/engine/text"
)

func newInput(t Theme, value string) textinput.Model {
	input := textinput.New()
	input.Prompt = ""
	input.CharLimit = 4096
	input.Cursor.Style = t.Style(Plain)
	// A cursor that blinks would wake the program twice a second.
	input.Cursor.SetMode(cursor.CursorStatic)
	input.KeyMap.Paste.SetEnabled(false)
	input.SetValue(text.Line(value))
	input.Focus()
	return input
}

func viewInput(input *textinput.Model, width int) string {
	input.Width = max(width-1, 1)
	input.SetCursor(input.Position())
	return input.View()
}

// Prompt is a dialog that asks for one line.
type Prompt struct {
	// Pasted, if set, may take a paste for itself, which closes the dialog.
	Pasted func(string) (taken bool)

	title, hint string
	submit      func(string) error
	input       textinput.Model
	err         error
}

// Prompt returns a dialog that starts with value typed in. If submit returns an
// error, the dialog stays open and shows it, and nothing typed is lost.
func (t Theme) Prompt(title, hint, value string, submit func(string) error) *Prompt {
	return &Prompt{title: title, hint: hint, submit: submit, input: newInput(t, value)}
}

// Key implements Dialog.
func (p *Prompt) Key(msg tea.KeyMsg) bool {
	if msg.Paste && p.Pasted != nil && p.Pasted(string(msg.Runes)) {
		return true
	}
	if Accept.Is(msg) {
		p.err = p.submit(strings.TrimSpace(p.input.Value()))
		return p.err == nil
	}
	p.input, _ = p.input.Update(msg)
	return Back.Is(msg)
}

// View implements Dialog.
func (p *Prompt) View(t Theme, size Size) []string {
	size.W = min(size.W, 76)
	width := size.Inner().W
	lines := []string{t.Paint(Accent, "› ") + viewInput(&p.input, width-2), ""}
	if p.err != nil {
		lines = append(lines, t.Problem(p.err, width)...)
	} else {
		lines = append(lines, t.Para(Dim, p.hint, width)...)
	}
	size.H = min(size.H, len(lines)+2)
	return t.Panel(Panel{Title: p.title, Focused: true}, lines, size)
}

// Footer implements Dialog.
func (p *Prompt) Footer() []Key {
	return []Key{Accept.As("ok"), NewKey("ctrl+u", "clear", ""), Back.As("cancel")}
}

// Filter narrows a list as the user types. The zero value lets all through.
type Filter struct{ query string }

// Key starts typing on [Find] and drops the filter on [Back]. It reports whether it used the key.
func (f *Filter) Key(env *Env, msg tea.KeyMsg) bool {
	switch {
	case Find.Is(msg):
		env.Open(&FilterInput{filter: f, input: newInput(env.Theme, f.query)})
	case Back.Is(msg) && f.On():
		f.query = ""
	default:
		return false
	}
	return true
}

// On reports whether the filter can hide anything.
func (f *Filter) On() bool { return strings.TrimSpace(f.query) != "" }

// Match reports whether each word of the filter is in one of the texts, in any case.
func (f *Filter) Match(texts ...string) bool {
	if !f.On() {
		return true
	}
	all := strings.ToLower(strings.Join(texts, " "))
	for word := range strings.FieldsSeq(strings.ToLower(f.query)) {
		if !strings.Contains(all, word) {
			return false
		}
	}
	return true
}

// Note names the filter and how to drop it, for a panel's edge.
func (f *Filter) Note(t Theme) string {
	if !f.On() {
		return ""
	}
	return t.Paint(Accent, "/"+Cut(text.Line(f.query), 12)) + t.Paint(Dim, " esc clears")
}

// FilterInput is the dialog of a [Filter]. It draws no box, so that the list
// stays in view, and is typed in the footer.
type FilterInput struct {
	filter *Filter
	input  textinput.Model
}

// Key implements Dialog.
func (f *FilterInput) Key(msg tea.KeyMsg) bool {
	if Back.Is(msg) {
		f.filter.query = ""
		return true
	}
	f.input, _ = f.input.Update(msg)
	f.filter.query = f.input.Value()
	return Accept.Is(msg) || msg.Type == tea.KeyDown || msg.Type == tea.KeyUp
}

// View implements Dialog.
func (f *FilterInput) View(Theme, Size) []string { return nil }

// Footer implements Dialog.
func (f *FilterInput) Footer() []Key { return []Key{Accept.As("keep"), Back.As("clear")} }

// Line draws what has been typed.
func (f *FilterInput) Line(t Theme, width int) string {
	return t.Paint(Accent, "/") + viewInput(&f.input, width-1)
}
