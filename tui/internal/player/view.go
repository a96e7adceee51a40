package player

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"blastlab/engine/demo"
	"blastlab/engine/text"
	"blastlab/tui/internal/kit"
	"blastlab/tui/internal/picture"
	"blastlab/tui/internal/teachkit"
)

const (
	// widest keeps lines of words short enough to read on a large terminal.
	widest     = 100
	badgeWidth = 18
)

// View implements kit.Screen.
func (p *Player) View(size kit.Size) []string {
	t, beat := p.env.Theme, p.beat()
	column := min(size.W-4, widest)
	title := centred(t.Para(kit.Accent, text.Line(beat.Title), size.W-2), size.W)
	words := teachkit.Prose(t, kit.Plain, beat.Text, column)
	room := kit.Size{W: size.W, H: size.H - 1}
	var body []string
	switch {
	case beat.Picture != nil:
		body = slices.Concat(title, block(words, size.W))
		body = append(body, p.viewPicture(beat.Picture, kit.Size{W: size.W, H: room.H - len(body)})...)
	case len(beat.Guesses) > 0:
		body = teachkit.Stack(title, block(words, size.W))
		body = teachkit.Stack(body, block(p.viewGuesses(beat, kit.Size{W: column, H: room.H - len(body) - 1}), size.W))
	default:
		body = teachkit.Stack(title, block(words, size.W))
	}
	return slices.Concat([]string{p.heading(size.W)}, make([]string, max(room.H-len(body), 0)/2), kit.Clip(body, room))
}

func centred(lines []string, width int) []string {
	for i, line := range lines {
		lines[i] = kit.Centre(line, width)
	}
	return lines
}

// block centres lines as a whole, keeping their left edge straight.
func block(lines []string, width int) []string {
	return kit.Indent(kit.Spaces((width-kit.Widest(lines))/2), lines)
}

// heading starts with the mark, so that no width cuts it off.
func (p *Player) heading(width int) string {
	t := p.env.Theme
	state := t.Paint(kit.Selected, " "+p.show.Mark()+" ")
	if p.show.Mark() == "" {
		state = p.liveState()
	}
	return " " + kit.Spread(state+"  "+t.Paint(kit.Dim, text.Line(p.show.Title)), fmt.Sprintf("%d/%d", p.at+1, len(p.show.Beats)), width-2)
}

func (p *Player) liveState() string {
	t := p.env.Theme
	ready, total := 0, 0
	for _, beat := range p.show.Beats {
		if beat.Reveals() > 0 {
			total++
			if beat.Ready() {
				ready++
			}
		}
	}
	state := t.Paint(kit.Good, "LIVE, ready")
	if ready < total {
		state = fmt.Sprintf("LIVE, preparing %s %d of %d", t.Progress(ready, total, 10), ready, total)
	}
	if unmeasured := p.show.Tally().Unmeasured; unmeasured > 0 {
		state += t.Paint(kit.Unsure, fmt.Sprintf("  %d not measurable here", unmeasured))
	}
	return state
}

func (p *Player) viewPicture(shown *demo.Picture, size kit.Size) []string {
	t := p.env.Theme
	caption := t.Paint(kit.Strong, text.Line(shown.Setup)) + "  "
	drawn := picture.Picture{Hidden: true}
	switch {
	case p.revealed == 0:
		caption += t.Paint(kit.Dim, "where will attacks get through?")
	case shown.Found == nil:
		caption += t.Label(kit.Pending)
	default:
		drawn = picture.Picture{Results: shown.Found.Results, Unconfined: shown.Found.Unconfined}
		caption += t.Tally(shown.Found.Results)
	}
	lines := kit.Indent(" ", drawn.Draw(t, kit.Size{W: size.W - 2, H: size.H - 1}))
	return append([]string{kit.Centre(caption, size.W)}, lines...)
}

// viewGuesses gives each guess as many lines as there is room for. Nothing moves
// when an answer is revealed.
func (p *Player) viewGuesses(beat demo.Beat, size kit.Size) []string {
	const takeawayHeight = 2
	each := max(min((size.H-takeawayHeight+1)/len(beat.Guesses), 4), 1)
	var lines []string
	for i, guess := range beat.Guesses {
		lines = append(lines, kit.Fill(p.viewGuess(guess, i < p.revealed, kit.Size{W: size.W, H: max(each-1, 1)}), kit.Size{W: size.W, H: each})...)
	}
	var takeaway []string
	if p.revealed == len(beat.Guesses) {
		takeaway = centred(teachkit.Prose(p.env.Theme, kit.Strong, beat.Takeaway, size.W), size.W)
	}
	return append(lines, kit.Fill(takeaway, kit.Size{W: size.W, H: min(takeawayHeight, size.H-len(lines))})...)
}

func (p *Player) viewGuess(guess demo.Guess, revealed bool, size kit.Size) []string {
	t := p.env.Theme
	word := "?"
	tone := kit.Selected
	remark := t.Paint(kit.Dim, text.Line(text.List(guess.Outcomes, "or"))+"?")
	switch {
	case !revealed:
	case guess.Found == nil:
		word = kit.Pending.Word
	default:
		look := teachkit.Look(*guess.Found)
		word, remark = look.Symbol+" "+strings.ToUpper(look.Word), text.Line(guess.Remark())
		tone = cmp.Or(map[kit.Tone]kit.Tone{kit.Good: kit.GoodBadge, kit.Bad: kit.BadBadge}[look.Tone], kit.Selected)
	}
	badge := make([]string, size.H)
	badge[(size.H-1)/2] = word
	for i, line := range badge {
		badge[i] = t.Paint(tone, kit.Centre(line, badgeWidth)) + "  "
	}
	title, setup := t.Paint(kit.Strong, text.Line(guess.Title)), t.Paint(kit.Accent, text.Line(guess.Setup))
	words := []string{title, setup, remark}
	if size.H < len(words) {
		words = []string{title + "  " + setup, remark}
	}
	return kit.Beside(badge, words[:size.H])
}
