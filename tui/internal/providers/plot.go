package providers

import (
	"cmp"
	"math"
	"slices"
	"time"

	"blastlab/engine"
	"blastlab/tui/internal/ui"
)

// isolations are the plot's rows, the strongest on top.
var isolations = []engine.Isolation{engine.IsolationVM, engine.IsolationUserKernel, engine.IsolationNamespaces, engine.IsolationNone}

// ticks mark the plot's time axis, which is logarithmic.
var ticks = []struct {
	at    time.Duration
	label string
}{{time.Millisecond, "1 ms"}, {10 * time.Millisecond, "10 ms"}, {100 * time.Millisecond, "100 ms"}, {time.Second, "1 s"}, {10 * time.Second, "10 s"}}

// plotHeight is that of the panel: a row for each isolation, the axis and the border.
const plotHeight = 7

// column returns where a time lies on an axis from 1 ms to 100 s.
func column(took time.Duration, width int) int {
	const decades = 5
	share := math.Log10(max(took.Seconds()*1000, 1)) / decades
	return min(int(share*float64(width)), width-1)
}

// plotPanel places each provider by its isolation and by its start time as measured here.
func (s *Screen) plotPanel(size ui.Size) []string {
	const labelWidth = 18
	t := s.shared.Theme
	width := size.Inner().W - labelWidth - 1
	var lines []string
	for _, isolation := range isolations {
		lines = append(lines, t.Paint(ui.Dim, ui.Fit(string(isolation), labelWidth)+"│")+s.points(isolation, width))
	}
	var axis string
	for _, tick := range ticks {
		axis += ui.Repeat("─", column(tick.at, width)-ui.Width(axis)) + "┴" + tick.label
	}
	lines = append(lines, t.Paint(ui.Dim, ui.Spaces(labelWidth)+"└"+axis+ui.Repeat("─", width-ui.Width(axis))))
	return t.Panel(ui.Panel{Title: "Isolation against start time, measured here", Foot: t.Hints(timeAllKey)}, lines, size)
}

// points draws one row. Every dot keeps its true place, and the names give way.
func (s *Screen) points(isolation engine.Isolation, width int) string {
	t := s.shared.Theme
	var ids []string
	for _, info := range s.shared.Backend.Providers() {
		if measured := s.timings[info.ID]; info.Isolation == isolation && measured != nil && measured.took > 0 {
			ids = append(ids, info.ID)
		}
	}
	slices.SortFunc(ids, func(a, b string) int { return cmp.Compare(s.timings[a].took, s.timings[b].took) })
	var line string
	for i, id := range ids {
		at, end := column(s.timings[id].took, width), width
		if i+1 < len(ids) {
			end = column(s.timings[ids[i+1]].took, width)
		}
		if end == at {
			continue
		}
		dot, free := t.Paint(ui.Accent, "●"), at-ui.Width(line)
		if len(id)+3 > end-at && len(id)+2 <= free {
			line += ui.Spaces(free-len(id)-1) + id + " " + dot
		} else {
			line += ui.Spaces(free) + dot + ui.Cut(" "+id, end-at-1)
		}
	}
	return line
}
