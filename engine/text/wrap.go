package text

import (
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// Wrap breaks text into lines of at most width terminal cells, or not at all if
// width is zero. It keeps line breaks and indents, and breaks at spaces only,
// so that a flag or a path stays whole if it fits.
func Wrap(s string, width int) []string {
	var lines []string
	for line := range strings.SplitSeq(s, "\n") {
		for width > 0 {
			head := leading(line, width)
			if len(head) == len(line) || head == "" {
				break
			}
			if space := strings.LastIndexByte(line[:len(head)+1], ' '); space > 0 && strings.TrimSpace(line[:space]) != "" {
				head = line[:space]
			}
			lines = append(lines, strings.TrimRight(head, " "))
			line = strings.TrimLeft(line[len(head):], " ")
		}
		lines = append(lines, line)
	}
	return lines
}

// leading returns as much of a line as fits the width. ansi.Truncate
// would measure the whole line first, which makes wrapping a long one quadratic.
func leading(line string, width int) string {
	if len(line) <= width {
		return line
	}
	for end := 0; end < len(line); {
		glyph, cells := ansi.FirstGraphemeCluster(line[end:], ansi.GraphemeWidth)
		if width -= cells; width < 0 {
			return line[:end]
		}
		end += len(glyph)
	}
	return line
}
