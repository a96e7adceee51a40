// Package radius is the geometry of the blast-radius figure, which the terminal
// and the HTML report both draw.
//
// The figure is a disc of radius 1, with y growing downwards. Its core is the
// sandbox, inside a wall. Six equal sectors around it are the other zones. In
// each zone, the lit area is the share of its attacks that got through.
package radius

import (
	"math"
	"strings"

	"blastlab/engine"
)

// The wall is the ring between these two radii.
const (
	Core = 0.25
	Wall = 0.33
)

// Sectors returns the zones around the wall, clockwise from the top.
func Sectors() [6]engine.Zone {
	return [6]engine.Zone{engine.ZoneNetwork, engine.ZoneHost, engine.ZoneBudget, engine.ZoneKernel, engine.ZoneFiles, engine.ZoneKeys}
}

// SectorAngle is the width of a sector in radians.
const SectorAngle = math.Pi / 3

// Title returns a zone's name as a heading.
func Title(zone engine.Zone) string {
	if zone == "" {
		return ""
	}
	return strings.ToUpper(string(zone[:1])) + string(zone[1:])
}

// Tally counts the attacks on one zone.
type Tally struct {
	Breached, Blocked int
	// Unmeasured ended with no verdict, and Pending have not ended.
	Unmeasured, Pending int
}

// Count tallies a zone. Pending holds the scenarios that have no result yet.
func Count(zone engine.Zone, results []engine.Result, pending engine.Catalogue) Tally {
	var t Tally
	for _, r := range results {
		switch {
		case r.Zone != zone || r.Kind != engine.Attack:
		case r.Verdict == engine.Breached:
			t.Breached++
		case r.Verdict == engine.Blocked:
			t.Blocked++
		default:
			t.Unmeasured++
		}
	}
	for _, s := range pending {
		if s.Zone == zone && s.Kind == engine.Attack {
			t.Pending++
		}
	}
	return t
}

// Total returns the number of attacks.
func (t Tally) Total() int { return t.Breached + t.Blocked + t.Unmeasured + t.Pending }

// Safe reports whether the zone has attacks, and every one was measured and blocked.
func (t Tally) Safe() bool { return t.Blocked > 0 && t.Blocked == t.Total() }

// leastShare keeps one attack among very many large enough to see.
const leastShare = 0.07

// Bands are the shares of a zone's area at which each band ends, from the inside
// out. Only what lies beyond Pending was blocked.
type Bands struct{ Lit, Unmeasured, Pending float64 }

// Bands returns how the zone's area is divided.
func (t Tally) Bands() Bands {
	after := func(start float64, attacks int) float64 {
		if attacks == 0 {
			return start
		}
		return min(start+max(float64(attacks)/float64(t.Total()), leastShare), 1)
	}
	var b Bands
	b.Lit = after(0, t.Breached)
	b.Unmeasured = after(b.Lit, t.Unmeasured)
	b.Pending = after(b.Unmeasured, t.Pending)
	return b
}

// Reach returns the radius within which a share of a zone's area lies.
func Reach(zone engine.Zone, share float64) float64 {
	if zone == engine.ZoneSandbox {
		return Core * math.Sqrt(share)
	}
	return math.Sqrt(Wall*Wall + share*(1-Wall*Wall))
}

// Point returns the place at a radius, and at an angle clockwise from the top.
func Point(radius, angle float64) (x, y float64) {
	return radius * math.Sin(angle), -radius * math.Cos(angle)
}

// SectorAt returns the sector that a point lies in, and how far the point is from its nearer side.
func SectorAt(x, y float64) (zone engine.Zone, fromSide float64) {
	angle := math.Mod(math.Atan2(x, -y)+2*math.Pi, 2*math.Pi)
	within := math.Mod(angle, SectorAngle)
	sectors := Sectors()
	return sectors[int(angle/SectorAngle)%len(sectors)], math.Hypot(x, y) * math.Sin(min(within, SectorAngle-within))
}
