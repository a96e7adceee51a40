package terminal

import (
	"image"
	"image/color"
	"math"
	"slices"
	"strings"
)

// Go Mono lacks many symbols, and its box characters do not meet across rows,
// so these are drawn by hand, as terminals do.

// point is a place in a cell, from 0 to 1 each way.
type point struct{ x, y float64 }

// figure is a set of lines, each through its points, and their width in pixels.
type figure struct {
	weight float64
	lines  [][]point
}

var (
	centre                   = point{0.5, 0.5}
	west, east, north, south = point{0, 0.5}, point{1, 0.5}, point{0.5, 0}, point{0.5, 1}
)

// arms lists the box characters that have a line towards each side.
var arms = map[point]string{
	west:  "─━╌┄┐┘┓┛┤┫┬┴┼",
	east:  "─━╌┄┌└┏┗├┣┬┴┼",
	north: "│┃╎┆└┘┗┛├┤┣┫┴┼",
	south: "│┃╎┆┌┐┏┓├┤┣┫┬┼",
}

// quadrants is indexed by the quarters of a cell that are filled, in reading order from the lowest bit.
var quadrants = strings.Split(" ▘▝▀▖▌▞▛▗▚▐▜▄▙▟", "")

const heavy = "━┃┏┓┗┛┣┫"

var figures = map[string]figure{
	"╭": corner(east, south), "╮": corner(west, south), "╰": corner(east, north), "╯": corner(west, north),
	"✓": {2.2, [][]point{{{0.12, 0.52}, {0.38, 0.7}, {0.88, 0.3}}}},
	"✗": {2.4, [][]point{{{0.15, 0.32}, {0.85, 0.7}}, {{0.85, 0.32}, {0.15, 0.7}}}},
	"═": {1.5, [][]point{{{0, 0.42}, {1, 0.42}}, {{0, 0.58}, {1, 0.58}}}},
	"║": {1.5, [][]point{{{0.33, 0}, {0.33, 1}}, {{0.67, 0}, {0.67, 1}}}},
	"╔": doubleCorner(1, 1), "╗": doubleCorner(0, 1), "╚": doubleCorner(1, 0), "╝": doubleCorner(0, 0),
	"╱": {1.5, [][]point{{{0, 1}, {1, 0}}}},
	"╲": {1.5, [][]point{{{0, 0}, {1, 1}}}},
	"▶": {2.4, [][]point{{{0.2, 0.35}, {0.8, 0.5}, {0.2, 0.65}, {0.2, 0.35}, {0.45, 0.5}, {0.2, 0.6}}}},
	"▸": {2.4, [][]point{{{0.35, 0.42}, {0.65, 0.52}, {0.35, 0.62}, {0.35, 0.42}, {0.45, 0.52}}}},
	"▾": {2.4, [][]point{{{0.28, 0.46}, {0.72, 0.46}, {0.5, 0.6}, {0.28, 0.46}, {0.5, 0.52}}}},
	"◀": {2.4, [][]point{{{0.8, 0.35}, {0.2, 0.5}, {0.8, 0.65}, {0.8, 0.35}, {0.55, 0.5}, {0.8, 0.6}}}},
}

func corner(from, to point) figure {
	curve := []point{from}
	bend := point{0.5, 0.5 + (to.y-0.5)*cellWidth/cellHeight}
	for s := 0.2; s < 1.01; s += 0.2 {
		a := (1 - s) * (1 - s)
		b := 2 * s * (1 - s)
		c := s * s
		curve = append(curve, point{a*from.x + b*centre.x + c*bend.x, a*from.y + b*centre.y + c*bend.y})
	}
	return figure{1.5, [][]point{append(curve, to)}}
}

// doubleCorner joins the side at x to the side at y with two lines.
func doubleCorner(x, y float64) figure {
	f := figure{weight: 1.5}
	for _, side := range []float64{-1, 1} {
		bend := point{0.5 + side*(x-0.5)*0.34, 0.5 + side*(y-0.5)*0.16}
		f.lines = append(f.lines, []point{{x, bend.y}, bend, {bend.x, y}})
	}
	return f
}

// drawShape draws the glyph if it is one of those drawn by hand.
func drawShape(canvas *image.RGBA, box image.Rectangle, glyph string, ink, paper color.RGBA) bool {
	if shade, is := map[string]float64{"█": 1, "▓": 0.75, "▒": 0.5, "░": 0.25}[glyph]; is {
		fill(canvas, box, blend(ink, paper, shade))
		return true
	}
	if filled := slices.Index(quadrants, glyph); filled > 0 {
		for quarter := range 4 {
			if filled>>quarter&1 == 1 {
				corner := box.Min.Add(image.Pt(quarter%2*cellWidth/2, quarter/2*cellHeight/2))
				fill(canvas, image.Rect(0, 0, cellWidth/2, cellHeight/2).Add(corner), ink)
			}
		}
		return true
	}
	f, found := figures[glyph]
	for side, glyphs := range arms {
		if strings.Contains(glyphs, glyph) {
			f, found = figure{1.5, append(f.lines, []point{centre, side})}, true
		}
	}
	if !found {
		return false
	}
	if strings.Contains(heavy, glyph) {
		f.weight = 4
	}
	for y := range cellHeight {
		for x := range cellWidth {
			cover := f.weight/2 + 0.5 - f.distance(float64(x)+0.5, float64(y)+0.5)
			canvas.SetRGBA(box.Min.X+x, box.Min.Y+y, blend(ink, paper, min(max(cover, 0), 1)))
		}
	}
	return true
}

// distance is from a pixel to the figure's nearest line.
func (f figure) distance(x, y float64) float64 {
	nearest := math.Inf(1)
	for _, line := range f.lines {
		for i, to := range line[1:] {
			from := line[i]
			dx, dy := (to.x-from.x)*cellWidth, (to.y-from.y)*cellHeight
			px, py := x-from.x*cellWidth, y-from.y*cellHeight
			along := min(max((px*dx+py*dy)/(dx*dx+dy*dy), 0), 1)
			nearest = min(nearest, math.Hypot(px-along*dx, py-along*dy))
		}
	}
	return nearest
}
