package ui

import (
	"io"
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/lipgloss"
	"github.com/charmbracelet/x/ansi"
	"github.com/muesli/termenv"
)

// Tone is what a piece of text means. The theme decides how that looks.
type Tone int

// The tones.
const (
	Plain Tone = iota
	Dim
	Strong
	Accent
	Good
	Bad
	// Unsure is for what was not measured, and for warnings.
	Unsure
	// Selected is the row under the cursor.
	Selected
	// GoodBadge and BadBadge are filled, to be seen from the back of a room.
	GoodBadge
	BadBadge
	toneCount
)

// Theme paints with the terminal's own background and its 16 colours, so it
// suits dark and light terminals alike. The zero value paints nothing.
type Theme struct {
	// ASCII is true when frames are limited to ASCII.
	ASCII bool

	styles *[toneCount]lipgloss.Style
	// codes holds what each style puts before and after text. A matrix paints
	// hundreds of cells a frame, which is too many to render one by one.
	codes *[toneCount]struct{ on, off string }
}

// NewTheme returns a theme. Without colour it still uses bold, faint and reverse.
func NewTheme(colour, ascii bool) Theme {
	renderer := lipgloss.NewRenderer(io.Discard)
	renderer.SetColorProfile(termenv.ANSI)
	plain := renderer.NewStyle()
	coloured := func(c lipgloss.ANSIColor) lipgloss.Style {
		if !colour {
			return plain
		}
		return plain.Foreground(c)
	}
	// Yellow is unreadable on many light backgrounds, and blue on many dark ones.
	const red, green, magenta, cyan = 1, 2, 5, 6
	t := Theme{ASCII: ascii, codes: new([toneCount]struct{ on, off string }), styles: &[toneCount]lipgloss.Style{
		Plain:     plain,
		Dim:       plain.Faint(true),
		Strong:    plain.Bold(true),
		Accent:    coloured(cyan).Bold(true),
		Good:      coloured(green),
		Bad:       coloured(red).Bold(true),
		Unsure:    coloured(magenta),
		Selected:  plain.Reverse(true),
		GoodBadge: coloured(green).Reverse(true).Bold(true),
		BadBadge:  coloured(red).Reverse(true).Bold(true),
	}}
	for tone, style := range t.styles {
		t.codes[tone].on, t.codes[tone].off, _ = strings.Cut(style.Render("x"), "x")
	}
	return t
}

// Style returns the style behind a tone, for a Bubbles component.
func (t Theme) Style(tone Tone) lipgloss.Style {
	if t.styles == nil {
		return lipgloss.NewStyle()
	}
	return t.styles[tone]
}

// Paint returns one line of unpainted text in a tone.
func (t Theme) Paint(tone Tone, s string) string {
	if t.styles == nil || tone == Plain || s == "" {
		return s
	}
	return t.codes[tone].on + s + t.codes[tone].off
}

// Highlight repaints a line as the selected row, filling the width.
func (t Theme) Highlight(line string, width int) string {
	return t.Paint(Selected, Fit(ansi.Strip(line), width))
}

// asciiFor lists the glyphs that each ASCII character stands in for.
var asciiFor = map[byte]string{
	'+': "╭╮╰╯┌┐└┘├┤┬┴┼┏┓┗┛✓", '-': "─╌┄–—▁", '|': "│╎┆┃║", '=': "═━≡", '#': "█▓▀▄■▌▐╔╗╚╝",
	'x': "✗×", '<': "←◀‹«◄", '>': "→▶›»▸►", '^': "↑▲", 'v': "↓▼▾", '*': "●•◆★", 'o': "○◇□",
	'.': "·░", ':': "▒", '~': "…≈", '/': "╱", '\\': "╲", '\'': "‘’", '"': "“”", 'u': "µ", '!': "≠",
}

// Translate returns s as the terminal should get it: unchanged, or in ASCII mode
// with each other character replaced by ASCII of the same width.
func (t Theme) Translate(s string) string {
	if !t.ASCII {
		return s
	}
	var out strings.Builder
	for s != "" {
		if s[0] < utf8.RuneSelf {
			out.WriteByte(s[0])
			s = s[1:]
			continue
		}
		cluster, width := ansi.FirstGraphemeCluster(s, ansi.GraphemeWidth)
		s = s[len(cluster):]
		out.WriteString(strings.Repeat(standIn(cluster), width))
	}
	return out.String()
}

func standIn(glyph string) string {
	for ascii, glyphs := range asciiFor {
		if strings.Contains(glyphs, glyph) {
			return string(ascii)
		}
	}
	return "?"
}
