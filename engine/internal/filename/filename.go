// Package filename checks and compares the names of files in a tree.
package filename

import (
	"path"
	"slices"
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

// Limits on a name from a stream.
const (
	MaxPath    = 4096 // bytes in a name or a link's target
	MaxElement = 255  // bytes in one element of a name
	MaxDepth   = 256  // elements in a name
)

// Clean turns a name from a stream into one relative to the root, or says what
// is wrong with it.
func Clean(raw string) (name, fault string) {
	elements := strings.Split(raw, "/")
	switch {
	case raw == "":
		return "", "has no name"
	case path.IsAbs(raw):
		return "", "is an absolute path"
	case slices.Contains(elements, ".."):
		return "", `has ".." in its path`
	case strings.ContainsRune(raw, 0):
		return "", "has a NUL byte in its path"
	case len(raw) > MaxPath || slices.ContainsFunc(elements, func(e string) bool { return len(e) > MaxElement }):
		return "", "has too long a path"
	}
	name = path.Clean(raw)
	if strings.Count(name, "/") >= MaxDepth {
		return "", "is nested too deeply"
	}
	return name, ""
}

// Under reports whether name is root or lies beneath it. Every name is under ".".
func Under(root, name string) bool {
	rest, ok := strings.CutPrefix(name, root)
	return root == "." || ok && (rest == "" || rest[0] == '/')
}

// UnderAny reports whether name is Under one of roots.
func UnderAny(roots []string, name string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return Under(root, name) })
}
