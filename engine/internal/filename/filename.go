// Package filename compares names as the most lenient filesystem would.
package filename

import (
	"strings"
	"unicode"
)

// Fold gives the name that the most lenient filesystem would take one element
// of a path for: case is ignored, HFS+ skips invisible characters, and NTFS
// skips final dots, spaces and streams.
func Fold(element string) string {
	element, _, _ = strings.Cut(element, ":")
	element, _, _ = strings.Cut(element, `\`)
	return strings.TrimRight(strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII && unicode.Is(unicode.Cf, r) {
			return -1
		}
		return unicode.ToLower(unicode.ToUpper(r))
	}, element), ". ")
}
