package ui

import (
	"fmt"
	"strings"

	tea "github.com/charmbracelet/bubbletea"
)

// Cursor is a position in a list that scrolls. The zero value is at the top.
type Cursor struct {
	Index int

	top, height int
}

// Key moves the cursor in a list of count items, and reports whether the key
// was one of [Moves].
func (c *Cursor) Key(msg tea.KeyMsg, count int) bool {
	moved := move(msg, &c.Index, c.height, count)
	c.Clamp(count)
	return moved
}

// Clamp keeps the cursor inside a list of count items.
func (c *Cursor) Clamp(count int) { c.Index = max(min(c.Index, count-1), 0) }

// Window returns the lines to show in height rows, scrolled as little as keeps
// the line at focus, and the one on each side of it, in view. Focus is
// c.Index unless the list has headings between its items.
func (c *Cursor) Window(lines []string, focus, height int) []string {
	from, to := c.Range(len(lines), focus, height)
	return lines[from:to]
}

// Range is Window for a list whose lines are drawn only when they are in view.
func (c *Cursor) Range(count, focus, height int) (from, to int) {
	c.height = max(height, 0)
	margin := min(1, (c.height-1)/2)
	c.top = max(min(c.top, focus-margin), focus+margin+1-c.height)
	c.top = max(min(c.top, count-c.height), 0)
	return c.top, min(c.top+c.height, count)
}

// More says how many of count lines lie outside the last window, for a panel's foot.
func (c *Cursor) More(count int) string { return more(c.top, count-c.top-c.height) }

// Scroll is a position in a text that is longer than its panel. The zero value is at the top.
type Scroll struct {
	top, height, count int
	drawn              bool
}

// Key scrolls, and reports whether the key was one of [Moves].
func (s *Scroll) Key(msg tea.KeyMsg) bool {
	moved := move(msg, &s.top, s.height, s.count)
	s.clamp()
	return moved
}

// PageDown scrolls as the key of that name does.
func (s *Scroll) PageDown() { s.Key(tea.KeyMsg{Type: tea.KeyPgDown}) }

func (s *Scroll) clamp() { s.top = max(min(s.top, s.count-s.height), 0) }

// Window returns the lines to show in height rows. The first window begins as near to start as it can.
func (s *Scroll) Window(lines []string, start, height int) []string {
	if !s.drawn {
		s.top, s.drawn = start, true
	}
	s.height, s.count = max(height, 0), len(lines)
	s.clamp()
	return lines[s.top:min(s.top+s.height, s.count)]
}

// Below returns how many lines follow the last window.
func (s *Scroll) Below() int { return max(s.count-s.top-s.height, 0) }

// More says how many lines lie outside the last window, for a panel's foot.
func (s *Scroll) More() string { return more(s.top, s.Below()) }

func more(above, below int) string {
	var parts []string
	if above > 0 {
		parts = append(parts, fmt.Sprintf("↑ %d", above))
	}
	if below > 0 {
		parts = append(parts, fmt.Sprintf("↓ %d", below))
	}
	if parts == nil {
		return ""
	}
	return strings.Join(parts, " ") + " more"
}

func move(msg tea.KeyMsg, at *int, height, count int) bool {
	page := max(height-1, 1)
	switch {
	case Up.Is(msg):
		*at--
	case Down.Is(msg):
		*at++
	case PageUp.Is(msg):
		*at -= page
	case PageDown.Is(msg):
		*at += page
	case Top.Is(msg):
		*at = 0
	case Bottom.Is(msg):
		*at = count
	default:
		return false
	}
	return true
}
