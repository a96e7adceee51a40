// Package lessonui draws what the Lab screen and the demo player share: an
// author's prose, findings, and a surveyed blast radius.
package lessonui

import (
	"cmp"
	"strings"

	"blastlab/engine"
	"blastlab/engine/lesson/trial"
	"blastlab/engine/text"
	"blastlab/tui/internal/attackview"
	"blastlab/tui/internal/picture"
	"blastlab/tui/internal/ui"
)

// Prose lays out an author's text in a tone, with `code` picked out.
func Prose(t ui.Theme, tone ui.Tone, source string, width int) []string {
	var lines []string
	for _, p := range trial.Paragraphs(source) {
		if p.Apart {
			lines = append(lines, "")
		}
		switch p.Kind {
		case trial.Verbatim:
			lines = append(lines, ui.Cut("  "+p.Text, width))
		case trial.Bullet:
			item := ui.Indent("  ", flow(t, tone, p.Text, width-2))
			item[0] = t.Paint(ui.Accent, "•") + item[0][1:]
			lines = append(lines, item...)
		case trial.Flowing:
			lines = append(lines, flow(t, tone, p.Text, width)...)
		}
	}
	return lines
}

func flow(t ui.Theme, tone ui.Tone, paragraph string, width int) []string {
	lines := ui.Wrap(paragraph, width)
	paired, inCode := strings.Count(paragraph, "`")%2 == 0, false
	for i, line := range lines {
		pieces := []string{line}
		if paired {
			pieces = strings.Split(line, "`")
		}
		for j, piece := range pieces {
			if inCode = inCode != (j > 0); inCode {
				pieces[j] = t.Paint(ui.Accent, piece)
			} else {
				pieces[j] = t.Paint(tone, piece)
			}
		}
		lines[i] = strings.Join(pieces, "")
	}
	return lines
}

// Look returns how a finding is shown. An experiment's own outcome is neither good nor bad.
func Look(found trial.Finding) ui.Look {
	if verdict, ok := found.Verdict(); ok {
		return ui.LookOf(verdict)
	}
	return ui.Look{Symbol: "→", Word: text.Line(found.Outcome), Tone: ui.Accent}
}

// Facts turns evidence into fields.
func Facts(facts []trial.Fact) []ui.Field {
	fields := make([]ui.Field, len(facts))
	for i, fact := range facts {
		fields[i] = ui.Field{Label: fact.Label, Text: fact.Text}
	}
	return fields
}

// Evidence shows all that stands behind a finding, under a heading.
func Evidence(t ui.Theme, title, setup string, found trial.Finding, width int) []string {
	heading := t.Label(Look(found)) + "  " + t.Paint(ui.Strong, text.Line(title)) + "  " + t.Paint(ui.Dim, text.Line(setup))
	facts := append([]string{ui.Cut(heading, width)}, ui.Indent("  ", t.Fields(width-2, Facts(found.Facts())...))...)
	verdict, _ := found.Verdict()
	view := attackview.View{Events: found.Trace, Task: verdict == engine.Works || verdict == engine.Broken}
	return Stack(facts, ui.Indent("  ", view.Draw(t, width-2)))
}

// Radius draws a survey's picture, with as much of its sentence below as leaves the picture room.
func Radius(t ui.Theme, radius *trial.Radius, size ui.Size) []string {
	const pictureHeight = 15
	sentence := ui.Clip(ui.Wrap(text.Line(radius.Sentence), size.W), ui.Size{W: size.W, H: min(size.H-pictureHeight, 6)})
	drawn := picture.Picture{Results: radius.Results, Unconfined: radius.Unconfined}
	return append(drawn.Draw(t, ui.Size{W: size.W, H: size.H - len(sentence)}), sentence...)
}

// RadiusEvidence lists the attacks behind a picture, those that got through first.
func RadiusEvidence(t ui.Theme, radius *trial.Radius, width int) []string {
	lines := append(t.Fields(width,
		ui.Field{Label: "Radius", Text: text.Line(radius.Sentence)},
		ui.Field{Label: "Provider", Text: text.Line(radius.Provider)}), "")
	for _, verdict := range []engine.Verdict{engine.Breached, engine.Error, engine.NotMeasured, engine.Blocked} {
		for _, r := range radius.Results {
			if r.Verdict == verdict {
				lines = append(lines, ui.Cut(t.Verdict(verdict)+"  "+t.Paint(ui.Strong, text.Line(r.Title)), width))
				lines = append(lines, ui.Indent("  ", ui.Wrap(text.Line(cmp.Or(r.Reason, r.Evidence)), width-2))...)
			}
		}
	}
	return lines
}

// Stack joins blocks top to bottom, with a blank line between those that are not empty.
func Stack(blocks ...[]string) []string {
	var lines []string
	for _, block := range blocks {
		if len(lines) > 0 && len(block) > 0 {
			lines = append(lines, "")
		}
		lines = append(lines, block...)
	}
	return lines
}
