package picture

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"blastlab/tui/internal/ui"
)

type rect struct{ x, y, w, h int }

func (r rect) inset(dx, dy int) rect { return rect{r.x + dx, r.y + dy, r.w - 2*dx, r.h - 2*dy} }

func (r rect) bottom() int { return r.y + r.h - 1 }

// middle returns where something of the width starts when it is centred in r.
func (r rect) middle(width int) int { return r.x + (r.w-width)/2 }

// border holds the corners in reading order, then the horizontal and the vertical.
type border [6]string

var (
	heavy  = border{"┏", "┓", "┗", "┛", "━", "┃"}
	thin   = border{"╭", "╮", "╰", "╯", "─", "│"}
	dashed = border{"·", "·", "·", "·", "·", "·"}
	double = border{"╔", "╗", "╚", "╝", "═", "║"}
)

// cell is one terminal cell. The second half of a wide glyph has an empty one.
type cell struct {
	glyph string
	tone  ui.Tone
}

// canvas is rows of cells. Drawing outside it does nothing.
type canvas [][]cell

func newCanvas(size ui.Size) canvas {
	c := make(canvas, size.H)
	for y := range c {
		c[y] = make([]cell, size.W)
	}
	c.fill(rect{0, 0, size.W, size.H}, " ", ui.Plain)
	return c
}

func (c canvas) fill(r rect, glyph string, tone ui.Tone) {
	for y := max(r.y, 0); y < min(r.y+r.h, len(c)); y++ {
		for x := max(r.x, 0); x < min(r.x+r.w, len(c[y])); x++ {
			c[y][x] = cell{glyph, tone}
		}
	}
}

// write draws one line of text that is already safe for a terminal.
func (c canvas) write(x, y int, s string, tone ui.Tone) {
	for s != "" {
		glyph, width := ansi.FirstGraphemeCluster(s, ansi.GraphemeWidth)
		c.fill(rect{x, y, width, 1}, "", tone)
		c.fill(rect{x, y, min(width, 1), 1}, glyph, tone)
		s, x = s[len(glyph):], x+width
	}
}

func (c canvas) centre(r rect, y int, s string, tone ui.Tone) {
	c.write(r.middle(ui.Width(s)), y, s, tone)
}

func (c canvas) box(r rect, b border, tone ui.Tone) {
	c.fill(r, b[4], tone)
	c.fill(r.inset(0, 1), b[5], tone)
	c.fill(r.inset(1, 1), " ", ui.Plain)
	for i, corner := range b[:4] {
		c.write(r.x+i%2*(r.w-1), r.y+i/2*(r.h-1), corner, tone)
	}
}

func (c canvas) lines(t ui.Theme) []string {
	lines := make([]string, len(c))
	for y, row := range c {
		var line, run strings.Builder
		for x, at := range row {
			run.WriteString(at.glyph)
			if x == len(row)-1 || row[x+1].tone != at.tone {
				line.WriteString(t.Paint(at.tone, run.String()))
				run.Reset()
			}
		}
		lines[y] = line.String()
	}
	return lines
}
