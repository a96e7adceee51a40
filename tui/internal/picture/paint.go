package picture

import (
	"fmt"

	"blastlab/engine"
	"blastlab/engine/text"
	"blastlab/tui/internal/ui"
)

// The least sizes for the picture, and for each scale of lettering.
var (
	smallest = ui.Size{W: 45, H: 9}
	perScale = ui.Size{W: 76, H: 15}
	largest  = ui.Size{W: 168, H: 42}
)

// ring has the zones above the wall and those below it, paired so that the long
// names leave room for each other.
var ring = [2][3]engine.Zone{
	{engine.ZoneKeys, engine.ZoneNetwork, engine.ZoneFiles},
	{engine.ZoneKernel, engine.ZoneHost, engine.ZoneBudget},
}

// mostListed is how many breaches a zone names, where there is room.
const mostListed = 6

type painter struct {
	canvas
	// scale is that of the lettering; zero means ordinary letters.
	scale int
	wall  rect
	// walled is false when there is no sandbox.
	walled bool
}

func (p Picture) paint(size ui.Size, ascii bool) canvas {
	area := rect{w: min(size.W, largest.W), h: min(size.H, largest.H)}
	scale := min((area.w+2)/perScale.W, area.h/perScale.H)
	if area.w < perScale.W || ascii && scale == 1 {
		// Half blocks have no likeness in ASCII; at scale 2 none is needed.
		scale = 0
	}
	band := letteringHeight(scale) + 2
	gap := min((area.h-3*band)/2, max(scale, 1))
	zoneHeight := band + min((area.h-3*band-2*gap)/2, mostListed)
	area.h = 2*zoneHeight + 2*gap + band
	area.x, area.y = (size.W-area.w)/2, (size.H-area.h)/2

	d := painter{
		canvas: newCanvas(size), scale: scale, walled: !p.Unconfined,
		wall: rect{area.x, area.y + zoneHeight + gap, area.w, band}.inset(area.w/24, 0),
	}
	if d.walled {
		d.box(d.wall, double, ui.Accent)
		d.centre(rect{x: area.middle(0) - area.w*5/28}, d.wall.y, " sandbox ", ui.Accent)
	}
	for side, ids := range ring {
		row := rect{area.x, area.y + side*(area.h-zoneHeight), area.w, zoneHeight}
		zones := [3]zone{p.zone(ids[0]), p.zone(ids[1]), p.zone(ids[2])}
		for i, box := range d.split(row, zones) {
			d.zone(box, zones[i])
			// Beams above and below line up, whatever the widths of their zones.
			lane := rect{x: area.middle(0) + (i-1)*area.w*5/14, y: box.y, h: box.h}
			d.beam(lane, zones[i])
		}
	}
	d.agent()
	return d.canvas
}

// split shares a row among three zones by the width of their names, the outer
// two alike so that the middle one sits over the agent.
func (d painter) split(row rect, zones [3]zone) [3]rect {
	need := func(z zone) int { return ui.Widest(lettering(z.name, d.scale)) }
	outer := max(need(zones[0]), need(zones[2]))
	outer += (row.w - 2 - 2*outer - need(zones[1])) / 3
	return [3]rect{
		{row.x, row.y, outer, row.h},
		{row.x + outer + 1, row.y, row.w - 2*outer - 2, row.h},
		{row.x + row.w - outer, row.y, outer, row.h},
	}
}

func (d painter) zone(box rect, z zone) {
	look := z.look()
	d.box(box, look.border, look.tone)
	name, inner := lettering(z.name, d.scale), box.inset(1, 1)
	listed := z.listing(inner.h - len(name))
	top := inner.y + (inner.h-len(name)-len(listed))/2
	for i, line := range name {
		d.centre(inner, top+i, line, look.tone)
	}
	left := inner.middle(min(ui.Widest(listed), inner.w-2))
	for i, title := range listed {
		d.write(left, top+len(name)+i, ui.Cut(title, inner.w-2), ui.Plain)
	}
	edge, tone := rect{box.x, box.bottom(), box.w, 1}, look.tone
	if z.lit() {
		tone = ui.BadBadge
		d.fill(edge, " ", tone)
	}
	for _, caption := range z.captions() {
		if ui.Width(caption)+2 <= inner.w {
			d.centre(edge, edge.y, " "+caption+" ", tone)
			break
		}
	}
}

// listing names the breaches in at most rows lines.
func (z zone) listing(rows int) []string {
	var lines []string
	for i, title := range z.breaches {
		if len(lines) == rows {
			break
		}
		if rest := len(z.breaches) - i; len(lines) == rows-1 && rest > 1 {
			if rows == 1 {
				break
			}
			return append(lines, fmt.Sprintf("  and %d more", rest))
		}
		lines = append(lines, "✗ "+text.Line(title))
	}
	return lines
}

// beam joins the agent to a zone that was reached, through a gap in the wall as
// wide as the share of attacks that got through. Where it is not known whether the
// wall holds, that stretch is drawn as a question.
func (d painter) beam(lane rect, z zone) {
	middle, edge := d.wall.y+d.wall.h/2, d.wall.y
	span := rect{y: lane.bottom() + 1, h: middle - lane.bottom()}
	if lane.y > middle {
		edge, span = d.wall.bottom(), rect{y: middle, h: lane.y - middle}
	}
	if !z.lit() {
		if d.walled && !z.safe() && !z.hidden {
			d.centre(lane, edge, " ?? ", z.look().tone)
		}
		return
	}
	span.w = 2 * z.share(max(d.wall.w/14, 2))
	span.x = lane.middle(span.w)
	d.fill(rect{span.x - 1, edge, span.w + 2, 1}, " ", ui.Plain)
	d.fill(span, "█", ui.Bad)
	from, to := min(span.x, d.wall.middle(0)), max(span.x, d.wall.middle(0))
	d.fill(rect{from, middle, to - from, 1}, "█", ui.Bad)
}

func (d painter) agent() {
	name := lettering("AGENT", d.scale)
	width := ui.Widest(name) + 2*max(d.scale, 1)
	plate := rect{d.wall.middle(width), d.wall.y + 1, width, len(name)}
	d.fill(plate, " ", ui.Plain)
	for i, line := range name {
		d.centre(plate, plate.y+i, line, ui.Strong)
	}
}
