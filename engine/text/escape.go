package text

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Line returns s as one line that is safe to print on a terminal. Control
// characters, invisible formatting (bidirectional overrides included) and
// invalid bytes become visible escapes; nothing is dropped. Escaping twice
// changes nothing more.
func Line(s string) string { return escape(s, false) }

// Block is like [Line] but keeps newlines and tabs.
func Block(s string) string { return escape(s, true) }

func escape(s string, keepLayout bool) string {
	if !strings.ContainsFunc(s, func(r rune) bool { return r == utf8.RuneError || invisible(r) }) {
		return s
	}
	var b strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&b, `\x%02x`, s[0])
		case !invisible(r), keepLayout && (r == '\n' || r == '\t'):
			b.WriteRune(r)
		case r == '\n':
			b.WriteString(`\n`)
		case r == '\t':
			b.WriteString(`\t`)
		case r == '\r':
			b.WriteString(`\r`)
		case r < utf8.RuneSelf:
			fmt.Fprintf(&b, `\x%02x`, r)
		case r <= 0xffff:
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			fmt.Fprintf(&b, `\U%08x`, r)
		}
		s = s[size:]
	}
	return b.String()
}

// invisible reports whether r acts on a terminal or hides from a reader. The
// two joiners stay, since Persian, Indic scripts and emoji are spelt with them.
func invisible(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == 0x7f
	}
	return r != '\u200c' && r != '\u200d' && unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp)
}

// ShellQuote returns s as one word of a POSIX shell, quoted only if needed.
// Control characters are kept, so pass a word meant for display through [Line].
func ShellQuote(s string) string {
	plain := func(r rune) bool {
		return r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("_-+=@%:,./", r))
	}
	if s != "" && s[0] != '=' && !strings.ContainsFunc(s, func(r rune) bool { return !plain(r) }) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// Markdown returns s as one line of literal Markdown text, safe in a
// paragraph, a heading, a list item or a table cell.
func Markdown(s string) string {
	s = Line(s)
	lead := len(s) - len(strings.TrimLeft(s, " 0123456789"))
	var b strings.Builder
	for i, r := range s {
		switch {
		case r == '<':
			b.WriteString("&lt;")
		case r == '>':
			b.WriteString("&gt;")
		case r == '&':
			b.WriteString("&amp;")
		case strings.ContainsRune("\\`*_[]|~#$@", r),
			i == lead && strings.ContainsRune("-+=.)", r), // would open a list
			r == ':' && strings.HasPrefix(s[i:], "://"),   // would become a link
			r == '.' && strings.HasSuffix(s[:i], "www"):
			b.WriteByte('\\')
			b.WriteRune(r)
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}
