package untrusted

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// lookalikes are drawn like "<", or become it under Unicode normalisation.
const lookalikes = "\u02c2\u1438\u2039\u226e\u2329\u276c\u276e\u2770\u27e8\u29fc\u3008\ufe64\uff1c"

// longestEscape is the length of "&#x10FFFF;".
const longestEscape = 10

// escape leaves ordinary text readable and spells out the rest. An origin also
// stays on one line and inside its quotes.
func escape(text string, isOrigin bool) string {
	var out strings.Builder
	out.Grow(len(text))
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&out, "&#b%02X;", text[0])
		case r == '<':
			out.WriteString("&lt;")
		case r == '&':
			out.WriteString("&amp;")
		case isOrigin && strings.ContainsRune("\">\n\t", r), deceptive(r):
			fmt.Fprintf(&out, "&#x%X;", r)
		default:
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	return out.String()
}

// deceptive reports a character that hides text, moves it, or passes for "<".
func deceptive(r rune) bool {
	if r < utf8.RuneSelf {
		return unicode.IsControl(r) && r != '\n' && r != '\t'
	}
	return !unicode.IsGraphic(r) || strings.ContainsRune(lookalikes, r) ||
		unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// unescape undoes escape. What it makes of other input does not matter, as
// unwrap checks the result by escaping it again.
func unescape(text string) string {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, "&")
		out.WriteString(before)
		name, _, closed := strings.Cut(after[:min(len(after), longestEscape)], ";")
		if !found || !closed {
			return out.String()
		}
		number, _ := strconv.ParseInt(name[min(len(name), 2):], 16, 32)
		switch {
		case name == "lt":
			out.WriteByte('<')
		case name == "amp":
			out.WriteByte('&')
		case strings.HasPrefix(name, "#b"):
			out.WriteByte(byte(number))
		default:
			out.WriteRune(rune(number))
		}
		text = after[len(name)+1:]
	}
}
