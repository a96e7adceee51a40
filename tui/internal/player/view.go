package player

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"blastlab/engine/demo"
	"blastlab/engine/text"
	"blastlab/tui/internal/lessonui"
	"blastlab/tui/internal/picture"
	"blastlab/tui/internal/ui"
)

const (
	// widest keeps lines of words short enough to read on a large terminal.
	widest     = 100
	badgeWidth = 18
)

// View implements ui.Screen.
func (p *Player) View(size ui.Size) []string {
	t, beat := p.env.Theme, p.beat()
	column := min(size.W-4, widest)
	title := centred(t.Para(ui.Accent, text.Line(beat.Title), size.W-2), size.W)
	words := lessonui.Prose(t, ui.Plain, beat.Text, column)
	room := ui.Size{W: size.W, H: size.H - 1}
	var body []string
	switch {
	case beat.Picture != nil:
		body = slices.Concat(title, block(words, size.W))
		body = append(body, p.viewPicture(beat.Picture, ui.Size{W: size.W, H: room.H - len(body)})...)
	case len(beat.Guesses) > 0:
		body = lessonui.Stack(title, block(words, size.W))
		body = lessonui.Stack(body, block(p.viewGuesses(beat, ui.Size{W: column, H: room.H - len(body) - 1}), size.W))
	default:
		body = lessonui.Stack(title, block(words, size.W))
	}
	return slices.Concat([]string{p.heading(size.W)}, make([]string, max(room.H-len(body), 0)/2), ui.Clip(body, room))
}

func centred(lines []string, width int) []string {
	for i, line := range lines {
		lines[i] = ui.Centre(line, width)
	}
	return lines
}

// block centres lines as a whole, keeping their left edge straight.
func block(lines []string, width int) []string {
	return ui.Indent(ui.Spaces((width-ui.Widest(lines))/2), lines)
}

// heading starts with the mark, so that no width cuts it off.
func (p *Player) heading(width int) string {
	t := p.env.Theme
	state := t.Paint(ui.Selected, " "+p.show.Mark()+" ")
	if p.show.Mark() == "" {
		state = p.liveState()
	}
	return " " + ui.Spread(state+"  "+t.Paint(ui.Dim, text.Line(p.show.Title)), fmt.Sprintf("%d/%d", p.at+1, len(p.show.Beats)), width-2)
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
	state := t.Paint(ui.Good, "LIVE, ready")
	if ready < total {
		state = fmt.Sprintf("LIVE, preparing %s %d of %d", t.Progress(ready, total, 10), ready, total)
	}
	if unmeasured := p.show.Tally().Unmeasured; unmeasured > 0 {
		state += t.Paint(ui.Unsure, fmt.Sprintf("  %d not measurable here", unmeasured))
	}
	return state
}

func (p *Player) viewPicture(shown *demo.Picture, size ui.Size) []string {
	t := p.env.Theme
	caption := t.Paint(ui.Strong, text.Line(shown.Setup)) + "  "
	drawn := picture.Picture{Hidden: true}
	switch {
	case p.revealed == 0:
		caption += t.Paint(ui.Dim, "where will attacks get through?")
	case shown.Found == nil:
		caption += t.Label(ui.Pending)
	default:
		drawn = picture.Picture{Results: shown.Found.Results, Unconfined: shown.Found.Unconfined}
		caption += t.Tally(shown.Found.Results)
	}
	lines := ui.Indent(" ", drawn.Draw(t, ui.Size{W: size.W - 2, H: size.H - 1}))
	return append([]string{ui.Centre(caption, size.W)}, lines...)
}

// viewGuesses gives each guess as many lines as there is room for. Nothing moves
// when an answer is revealed.
func (p *Player) viewGuesses(beat demo.Beat, size ui.Size) []string {
	const takeawayHeight = 2
	each := max(min((size.H-takeawayHeight+1)/len(beat.Guesses), 4), 1)
	var lines []string
	for i, guess := range beat.Guesses {
		lines = append(lines, ui.Fill(p.viewGuess(guess, i < p.revealed, ui.Size{W: size.W, H: max(each-1, 1)}), ui.Size{W: size.W, H: each})...)
	}
	var takeaway []string
	if p.revealed == len(beat.Guesses) {
		takeaway = centred(lessonui.Prose(p.env.Theme, ui.Strong, beat.Takeaway, size.W), size.W)
	}
	return append(lines, ui.Fill(takeaway, ui.Size{W: size.W, H: min(takeawayHeight, size.H-len(lines))})...)
}

func (p *Player) viewGuess(guess demo.Guess, revealed bool, size ui.Size) []string {
	t := p.env.Theme
	word := "?"
	tone := ui.Selected
	remark := t.Paint(ui.Dim, text.Line(text.List(guess.Outcomes, "or"))+"?")
	switch {
	case !revealed:
	case guess.Found == nil:
		word = ui.Pending.Word
	default:
		look := lessonui.Look(*guess.Found)
		word, remark = look.Symbol+" "+strings.ToUpper(look.Word), text.Line(guess.Remark())
		tone = cmp.Or(map[ui.Tone]ui.Tone{ui.Good: ui.GoodBadge, ui.Bad: ui.BadBadge}[look.Tone], ui.Selected)
	}
	badge := make([]string, size.H)
	badge[(size.H-1)/2] = word
	for i, line := range badge {
		badge[i] = t.Paint(tone, ui.Centre(line, badgeWidth)) + "  "
	}
	title, setup := t.Paint(ui.Strong, text.Line(guess.Title)), t.Paint(ui.Accent, text.Line(guess.Setup))
	words := []string{title, setup, remark}
	if size.H < len(words) {
		words = []string{title + "  " + setup, remark}
	}
	return ui.Beside(badge, words[:size.H])
}
