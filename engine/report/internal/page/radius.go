package page

import (
	"fmt"

	"blastlab/engine"
	"blastlab/engine/radius"
)

// The figure's radius, and where its labels stand, in the units of its view box.
const (
	figureScale = 100
	labelRadius = 1.2
)

// Figure is the blast radius as shapes for SVG, around the origin.
type Figure struct {
	Zones []FigureZone
	// Wall is the outer radius of the sandbox's wall.
	Wall float64
}

// FigureZone is one zone. Its outlines are path data, and empty if they hold nothing.
type FigureZone struct {
	Title, Count string
	Tone         Tone
	// Whole is the zone, Unmeasured what was not shown to be blocked, and Lit what got through.
	Whole, Unmeasured, Lit string
	// X and Y are where its label is centred.
	X, Y int
}

// NewFigure returns the figure of a run, or nil if it has no attack.
func NewFigure(results []engine.Result) *Figure {
	f := &Figure{Wall: radius.Wall * figureScale}
	attacks := 0
	sectors := radius.Sectors()
	for i, zone := range append(sectors[:], engine.ZoneSandbox) {
		tally := radius.Count(zone, results, nil)
		attacks += tally.Total()
		bands := tally.Bands()
		z := FigureZone{Title: radius.Title(zone), Whole: outline(zone, i, 1), Lit: outline(zone, i, bands.Lit)}
		if tally.Unmeasured > 0 {
			z.Unmeasured = outline(zone, i, bands.Unmeasured)
		}
		z.Count, z.Tone = describe(tally)
		x, y := radius.Point(labelRadius*figureScale, (float64(i)+0.5)*radius.SectorAngle)
		// The labels are wider than they are high.
		z.X, z.Y = int(x*1.2), int(y)
		if y < -figureScale/2 {
			// The count is the label's second line, and would touch the zone below it.
			z.X += int(x * 0.4)
			z.Y -= 6
		}
		if zone == engine.ZoneSandbox {
			z.X, z.Y = 0, int(labelRadius*figureScale)+16
		}
		f.Zones = append(f.Zones, z)
	}
	if attacks == 0 {
		return nil
	}
	return f
}

func describe(t radius.Tally) (string, Tone) {
	switch {
	case t.Breached > 0 && t.Unmeasured > 0:
		return fmt.Sprintf("✗ %d of %d, ? %d", t.Breached, t.Total(), t.Unmeasured), Bad
	case t.Breached > 0:
		return fmt.Sprintf("✗ %d of %d", t.Breached, t.Total()), Bad
	case t.Unmeasured > 0:
		return fmt.Sprintf("? %d of %d", t.Unmeasured, t.Total()), Unsure
	case t.Safe():
		return "✓ blocked", Good
	}
	return "not tried", Quiet
}

// outline returns the path around a share of the zone, which is the sector with that index or the core.
func outline(zone engine.Zone, sector int, share float64) string {
	if share == 0 {
		return ""
	}
	outer := radius.Reach(zone, share) * figureScale
	if zone == engine.ZoneSandbox {
		return fmt.Sprintf("M0 %.1[1]fA%.1[1]f %.1[1]f 0 1 1 0 -%.1[1]fA%.1[1]f %.1[1]f 0 1 1 0 %.1[1]fZ", outer)
	}
	inner := radius.Wall * figureScale
	corner := func(distance float64, side int) string {
		x, y := radius.Point(distance, float64(sector+side)*radius.SectorAngle)
		return fmt.Sprintf("%.1f %.1f", x, y)
	}
	return fmt.Sprintf("M%sL%sA%.1f %.1f 0 0 1 %sL%sA%.1f %.1f 0 0 0 %sZ",
		corner(inner, 0), corner(outer, 0), outer, outer, corner(outer, 1), corner(inner, 1), inner, inner, corner(inner, 0))
}
