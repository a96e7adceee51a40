package timeline

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"blastlab/engine/lifecycle"
	"blastlab/engine/lifecycle/drill"
	"blastlab/engine/text"
	"blastlab/tui/internal/kit"
)

var looks = map[lifecycle.State]kit.Look{
	lifecycle.Starting:   {Symbol: "▒", Tone: kit.Unsure},
	lifecycle.Warm:       {Symbol: "─", Tone: kit.Accent},
	lifecycle.Ready:      {Symbol: "━", Tone: kit.Good},
	lifecycle.Busy:       {Symbol: "█", Tone: kit.Good},
	lifecycle.Suspended:  {Symbol: "·", Tone: kit.Plain},
	lifecycle.Crashed:    {Symbol: "✗", Tone: kit.Bad},
	lifecycle.Recovering: {Symbol: "▒", Tone: kit.Unsure},
	lifecycle.Failed:     {Symbol: "!", Tone: kit.Bad},
	lifecycle.Destroyed:  {Symbol: " ", Tone: kit.Dim},
}

func introduction(t kit.Theme, width int) []string {
	press := func(key kit.Key, does string) kit.Field { return kit.Field{Label: key.Names()[0], Text: does} }
	return slices.Concat(
		kit.Wrap("These are real sandboxes, run by the same manager as `blastlab serve`.\n", width),
		t.Fields(width,
			press(requestKey, "Request one. The first starts cold; the next waits warm in a pool."),
			press(callKey, fmt.Sprintf("Run a command in it. Left alone for %s, it is suspended.", drill.ConsoleSuspendAfter)),
			press(crashKey, "Crash it, and watch it recover."),
			press(policyKey, "Choose what a recovery brings back."),
			press(taskKey, "Run a 30-step task whose sandbox is killed at step 15.")))
}

// View implements kit.Screen.
func (s *Screen) View(size kit.Size) []string {
	t := s.desk.Theme
	status := s.desk.StatusLine(s.policies(), size.W)
	outcomeSize := kit.Size{W: size.W - 2, H: min(size.H/10, 2)}
	outcome := kit.Fill(kit.Clip(t.Para(s.outcome.Tone, s.outcome.Text, outcomeSize.W), outcomeSize), outcomeSize)
	size.H -= 1 + outcomeSize.H
	switch {
	case s.err != nil:
		return append(status, t.Panel(kit.Panel{Title: "Lifecycle"}, t.ProblemIn(s.err, size.Inner()), size)...)
	case len(s.history.lanes) == 0:
		body := t.Panel(kit.Panel{Title: "A sandbox's life"}, introduction(t, size.Inner().W), size)
		return slices.Concat(status, body, kit.Indent(" ", outcome))
	case size.H < 16:
		return slices.Concat(status, s.lanePanel(size), kit.Indent(" ", outcome))
	}
	left := kit.Size{W: size.W / 2, H: 5}
	right := kit.Size{W: size.W - left.W, H: left.H}
	log := kit.Size{W: size.W, H: (size.H - left.H) * 3 / 7}
	if size.H > 30 {
		log.H = size.H - left.H - 14
	}
	return slices.Concat(status,
		s.lanePanel(kit.Size{W: size.W, H: size.H - left.H - log.H}),
		kit.Beside(
			t.Panel(kit.Panel{Title: "Request to first command"}, s.latency(left.Inner().W), left),
			t.Panel(kit.Panel{Title: "Cost so far", Note: t.Paint(kit.Dim, s.usage())}, s.costs(right.Inner().W), right)),
		s.logPanel(log), kit.Indent(" ", outcome))
}

func (s *Screen) policies() string {
	t := s.desk.Theme
	line := t.Paint(kit.Dim, "after a crash:")
	for _, policy := range lifecycle.Policies() {
		if policy == s.policy {
			line += t.Paint(kit.Accent, " ["+string(policy)+"]")
		} else {
			line += t.Paint(kit.Dim, " "+string(policy))
		}
	}
	return line
}

func (s *Screen) lanePanel(size kit.Size) []string {
	const labelWidth = 17
	t := s.desk.Theme
	inner := size.Inner()
	lanes := s.lanes()
	cells := max(inner.W-labelWidth, 0)
	// The track fills from the left, and then scrolls by whole cells.
	elapsed := int(s.now.Sub(s.history.began)/frame) + 1
	first := s.history.began.Add(time.Duration(max(elapsed-cells, 0)) * frame)
	var lines []string
	from, to := s.cursor.Range(len(lanes), s.cursor.Index, inner.H)
	for i, l := range lanes[from:to] {
		state := string(l.state())
		if l.state() == lifecycle.Warm {
			state = "in the pool"
		}
		label := " " + kit.Fit(l.name, 4) + t.Paint(looks[l.state()].Tone, state)
		if from+i == s.cursor.Index {
			label = t.Highlight("›"+label[1:], labelWidth-1)
		}
		line := kit.Fit(label, labelWidth)
		for cell := range min(elapsed, cells) {
			at := first.Add(time.Duration(cell) * frame)
			look := looks[l.during(at, at.Add(frame))]
			line += t.Paint(look.Tone, look.Symbol)
		}
		lines = append(lines, line)
	}
	var legend []string
	for _, state := range []lifecycle.State{lifecycle.Starting, lifecycle.Warm, lifecycle.Ready, lifecycle.Busy, lifecycle.Suspended, lifecycle.Crashed} {
		legend = append(legend, t.Paint(looks[state].Tone, looks[state].Symbol)+" "+string(state))
	}
	panel := kit.Panel{Title: "Sandboxes", Note: t.Paint(kit.Dim, s.cursor.More(len(lanes))), Foot: strings.Join(legend, "  "), Focused: true}
	return t.Panel(panel, lines, size)
}

func (s *Screen) latency(width int) []string {
	t := s.desk.Theme
	cold := s.view.Latency.Cold.Median()
	warm := s.view.Latency.Warm.Median()
	bar := func(label string, took time.Duration, tone kit.Tone) string {
		if took == 0 {
			return label + t.Paint(kit.Dim, "  none yet")
		}
		length := max(int(time.Duration(width-14)*took/max(cold, warm)), 1)
		return fmt.Sprintf("%s %7s  %s", label, kit.Duration(took), t.Paint(tone, kit.Repeat("━", length)))
	}
	lines := []string{bar("cold", cold, kit.Unsure), bar("warm", warm, kit.Accent)}
	if warm > 0 && cold > warm {
		lines = append(lines, t.Paint(kit.Dim, fmt.Sprintf("warm is %.1f times as fast", float64(cold)/float64(warm))))
	}
	return lines
}

func (s *Screen) usage() string {
	return fmt.Sprintf("%.0fs run, %s", s.view.Usage.Running.Seconds(), kit.Count(int(s.view.Usage.Calls), "call"))
}

func (s *Screen) costs(width int) []string {
	var lines []string
	for i, cost := range s.view.Costs {
		line := kit.Fit(text.Line(cost.Plan), 12) + lifecycle.FormatCost(cost.Amount) + " " + text.Line(cost.Currency)
		if i < len(s.view.PoolCosts) && width >= 56 {
			line += s.desk.Theme.Paint(kit.Dim, "   and "+lifecycle.FormatCost(s.view.PoolCosts[i].Amount)+" for the pool")
		}
		lines = append(lines, line)
	}
	return lines
}

func (s *Screen) logPanel(size kit.Size) []string {
	var lines []string
	for _, event := range s.history.events[max(len(s.history.events)-size.Inner().H, 0):] {
		head, rest := s.describe(event)
		lines = append(lines, head+text.Line(rest))
	}
	return s.desk.Theme.Panel(kit.Panel{Title: "Events"}, lines, size)
}

func (s *Screen) wholeLog(width int) []string {
	lines := []string{s.desk.Theme.Paint(kit.Dim, "   time  box what")}
	for _, event := range s.history.events {
		head, rest := s.describe(event)
		lines = append(lines, kit.Beside([]string{head}, kit.Wrap(rest, width-kit.Width(head)))...)
	}
	return lines
}

// describe returns an event's painted time, sandbox and kind, and then its text.
func (s *Screen) describe(event lifecycle.Event) (head, rest string) {
	t := s.desk.Theme
	name := ""
	what := string(event.Kind)
	if l := s.history.lane(event.Sandbox); l != nil {
		name = l.name
	}
	if event.Kind == lifecycle.EventState {
		what = t.Paint(looks[event.To].Tone, string(event.To))
	}
	when := t.Paint(kit.Dim, fmt.Sprintf("%6.1fs", event.Time.Sub(s.history.began).Seconds()))
	return when + "  " + kit.Fit(name, 4) + kit.Fit(what, 11), event.Text
}
