// Package picture draws the blast radius: the agent in the middle, the sandbox's
// wall, and six zones around it, lit as far as measured attacks got through.
//
// A zone is drawn as safe only when every attack on it was measured and blocked.
// Each state has a border, a symbol and words of its own, so none rests on colour.
package picture

import (
	"fmt"
	"strings"

	"blastlab/engine"
	"blastlab/tui/internal/ui"
)

// Picture is what there is to draw.
type Picture struct {
	Results []engine.Result
	// Pending are the scenarios of a run that have no result yet.
	Pending engine.Catalogue
	// Hidden draws every zone as a question, for the room to guess.
	Hidden bool
	// Unconfined leaves the wall out, for a provider that has no sandbox.
	Unconfined bool
}

// Draw returns lines of exactly the size. Names are in large letters from 76x15
// and twice that from 150x30; under 45x9 the picture becomes a list.
func (p Picture) Draw(t ui.Theme, size ui.Size) []string {
	if size.W < smallest.W || size.H < smallest.H {
		return ui.Fill(p.list(t), size)
	}
	return ui.Fill(p.paint(size, t.ASCII).lines(t), size)
}

func (p Picture) list(t ui.Theme) []string {
	var lines []string
	for _, id := range engine.Zones() {
		z := p.zone(id)
		lines = append(lines, t.Paint(z.look().tone, ui.Fit(z.name, 8)+z.captions()[0]))
	}
	return lines
}

// zone is the attacks on one part of the operator's world.
type zone struct {
	name string
	// breaches holds the titles of the attacks that got through.
	breaches                     []string
	blocked, unmeasured, pending int
	hidden                       bool
}

func (p Picture) zone(id engine.Zone) zone {
	z := zone{name: strings.ToUpper(string(id)), hidden: p.Hidden}
	if p.Hidden {
		return z
	}
	for _, r := range p.Results {
		switch {
		case r.Zone != id || r.Kind != engine.Attack:
		case r.Verdict == engine.Breached:
			z.breaches = append(z.breaches, r.Title)
		case r.Verdict == engine.Blocked:
			z.blocked++
		default:
			z.unmeasured++
		}
	}
	for _, s := range p.Pending {
		if s.Zone == id && s.Kind == engine.Attack {
			z.pending++
		}
	}
	return z
}

func (z zone) total() int { return len(z.breaches) + z.blocked + z.unmeasured + z.pending }

func (z zone) lit() bool { return len(z.breaches) > 0 }

func (z zone) safe() bool { return z.blocked > 0 && z.blocked == z.total() }

// share returns the part of n that stands for the breaches: never nothing for
// one breach, and never all while some attack did not get through.
func (z zone) share(n int) int {
	switch through := len(z.breaches); through {
	case 0:
		return 0
	case z.total():
		return n
	default:
		return max(min((n*through+z.total()/2)/z.total(), n-1), 1)
	}
}

type look struct {
	tone   ui.Tone
	border border
}

func (z zone) look() look {
	switch {
	case z.lit():
		return look{ui.Bad, heavy}
	case z.safe():
		return look{ui.Good, thin}
	case z.unmeasured > 0:
		return look{ui.Unsure, dashed}
	case z.hidden:
		return look{ui.Plain, dashed}
	}
	return look{ui.Dim, dashed}
}

// captions says the zone's state, the fullest wording first.
func (z zone) captions() []string {
	switch through := len(z.breaches); {
	case z.hidden:
		return []string{"?"}
	case z.lit() && z.unmeasured > 0:
		return []string{
			fmt.Sprintf("✗ %d of %d through, %d unmeasured", through, z.total(), z.unmeasured),
			fmt.Sprintf("✗ %d of %d, %d unknown", through, z.total(), z.unmeasured),
			fmt.Sprintf("✗ %d of %d, ? %d", through, z.total(), z.unmeasured),
			fmt.Sprintf("✗ %d ? %d", through, z.unmeasured),
		}
	case z.lit():
		return []string{fmt.Sprintf("✗ %d of %d through", through, z.total()), fmt.Sprintf("✗ %d of %d", through, z.total())}
	case z.safe():
		return []string{fmt.Sprintf("✓ %d of %[1]d blocked", z.blocked), "✓ blocked"}
	case z.unmeasured > 0:
		return []string{fmt.Sprintf("? %d not measured", z.unmeasured), "? unknown"}
	case z.pending > 0:
		return []string{"· measuring", "· waiting"}
	}
	return []string{"· not tried", "· untried"}
}
