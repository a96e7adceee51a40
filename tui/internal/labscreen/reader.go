package labscreen

import (
	"fmt"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"blastlab/tui/internal/kit"
)

// reader is a position in a text that is read through with one key. Unlike
// kit.Scroll it can start part of the way down, and knows what is left.
type reader struct {
	top, height, count int
	started            bool
}

// window returns the lines in view. The first time, it starts as near to start as it can.
func (r *reader) window(lines []string, start, height int) []string {
	if !r.started {
		r.top, r.started = start, true
	}
	r.height, r.count = max(height, 0), len(lines)
	r.scroll(0)
	return lines[r.top:min(r.top+r.height, r.count)]
}

func (r *reader) scroll(by int) { r.top = max(min(r.top+by, r.count-r.height), 0) }

func (r *reader) page() int { return max(r.height-2, 1) }

func (r *reader) pageDown() { r.scroll(r.page()) }

func (r *reader) below() int { return max(r.count-r.top-r.height, 0) }

func (r *reader) key(msg tea.KeyMsg) bool {
	for _, move := range []struct {
		key kit.Key
		by  int
	}{{kit.Up, -1}, {kit.Down, 1}, {kit.PageUp, -r.page()}, {kit.PageDown, r.page()}, {kit.Top, -r.count}, {kit.Bottom, r.count}} {
		if move.key.Is(msg) {
			r.scroll(move.by)
			return true
		}
	}
	return false
}

// more says what lies outside the window, for a panel's foot.
func (r *reader) more() string {
	var parts []string
	if r.top > 0 {
		parts = append(parts, fmt.Sprintf("↑ %d", r.top))
	}
	if r.below() > 0 {
		parts = append(parts, fmt.Sprintf("↓ %d", r.below()))
	}
	if parts == nil {
		return ""
	}
	return strings.Join(parts, " ") + " more"
}
