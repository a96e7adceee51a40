package broker

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Redacted stands where a credential was.
const Redacted = "[redacted]"

// redactor removes credentials from text, in the encodings that servers echo
// them in. Its pattern is built on first use.
type redactor func() *regexp.Regexp

func newRedactor(credentials []string) redactor {
	// Longest first, in case one credential begins with another.
	slices.SortFunc(credentials, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	credentials = slices.Compact(credentials)
	return sync.OnceValue(func() *regexp.Regexp {
		forms := []string{`[^\x00-\x{10FFFF}]`} // matches nothing
		for _, credential := range credentials {
			forms = append(forms, anyEscaping(credential, ""), "(?i:"+hexPattern(credential)+")")
			for _, core := range base64Cores(credential) {
				// The characters at either edge hold some of its bits too.
				forms = append(forms, `[\w+/-]?`+anyEscaping(core, lineBreak)+`[\w+/-]?`)
			}
		}
		return regexp.MustCompile(strings.Join(forms, "|"))
	})
}

func (r redactor) clean(text string) string {
	text = r().ReplaceAllLiteralString(text, Redacted)
	if strings.Contains(text, Redacted) && r().MatchString(text) {
		return "" // the replacement itself completed a credential
	}
	return text
}

// lineBreak is where an encoder may wrap its output, raw or inside JSON.
const lineBreak = `(?:[\r\n]|\\[rn])*`

// otherSpellings are those that do not follow from a character's code.
var otherSpellings = map[byte]string{
	' ': `|\+`, '"': `|&quot;`, '&': `|&amp;`, '\'': `|&apos;`, '<': `|&lt;`, '>': `|&gt;`,
	'+': `|-`, '/': `|_`, // URL-safe base64
}

// anyEscaping matches text with each character plain or escaped for a URL
// (once or twice), JSON or HTML, and gap allowed between characters.
func anyEscaping(text, gap string) string {
	parts := make([]string, len(text))
	for i := range len(text) {
		c := text[i]
		plain := regexp.QuoteMeta(string(c))
		if !isAlphanumeric(c) {
			plain = `\\*` + plain
		}
		parts[i] = fmt.Sprintf(`(?:(?i:(?:%%(?:25)?|\\+u00|\\+x)%02x|&#(?:x0*%02x|0*%d);)%s|%s)`, c, c, c, otherSpellings[c], plain)
	}
	return strings.Join(parts, gap)
}

func isAlphanumeric(c byte) bool {
	return '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}

func hexPattern(text string) string {
	pairs := make([]string, len(text))
	for i := range len(text) {
		pairs[i] = hex.EncodeToString([]byte{text[i]})
	}
	return strings.Join(pairs, `[\s:]*`)
}

// base64Cores gives the characters that depend on text alone, for each of the
// three offsets it can have in a longer message such as "Bearer TOKEN".
func base64Cores(text string) []string {
	cores := make([]string, 3)
	for offset := range cores {
		encoded := base64.RawStdEncoding.EncodeToString(append(make([]byte, offset), text...))
		cores[offset] = encoded[(offset*8+5)/6 : (offset+len(text))*8/6]
	}
	return cores
}
