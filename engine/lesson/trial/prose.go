package trial

import (
	"strings"

	"blastlab/engine/text"
)

// ParagraphKind says how a paragraph is laid out.
type ParagraphKind int

// The kinds of paragraph.
const (
	// Flowing text is wrapped to the width at hand.
	Flowing ParagraphKind = iota
	// Bullet is an item of a list, without its dash.
	Bullet
	// Verbatim is one line of code or of a table, without its indent.
	Verbatim
)

// Paragraph is a piece of an author's text, escaped for a terminal.
type Paragraph struct {
	Kind ParagraphKind
	Text string
	// Apart is true when a blank line comes before it.
	Apart bool
}

// String returns the paragraph as one line of plain text.
func (p Paragraph) String() string {
	switch p.Kind {
	case Bullet:
		return "- " + p.Text
	case Verbatim:
		return verbatimIndent + p.Text
	}
	return p.Text
}

const verbatimIndent = "    "

// Paragraphs splits an author's text. Blank lines part paragraphs, "- " starts
// a list item, and a line indented by four spaces or a tab is kept as it is.
// An indent that all lines share is dropped first.
func Paragraphs(source string) []Paragraph {
	var paragraphs []Paragraph
	open, apart := false, false
	for _, line := range dedent(strings.Split(strings.ReplaceAll(source, "\t", verbatimIndent), "\n")) {
		trimmed := text.Line(strings.TrimSpace(line))
		next := Paragraph{Text: trimmed, Apart: apart && len(paragraphs) > 0}
		switch {
		case trimmed == "":
			open, apart = false, true
			continue
		case strings.HasPrefix(line, verbatimIndent):
			next.Kind, next.Text = Verbatim, text.Line(strings.TrimRight(line[len(verbatimIndent):], " "))
		case strings.HasPrefix(trimmed, "- "):
			next.Kind, next.Text = Bullet, trimmed[2:]
		case open:
			paragraphs[len(paragraphs)-1].Text += " " + trimmed
			continue
		}
		paragraphs = append(paragraphs, next)
		open, apart = next.Kind != Verbatim, false
	}
	return paragraphs
}

func dedent(lines []string) []string {
	shared := -1
	for _, line := range lines {
		if rest := strings.TrimLeft(line, " "); rest != "" && (shared < 0 || len(line)-len(rest) < shared) {
			shared = len(line) - len(rest)
		}
	}
	for i, line := range lines {
		lines[i] = line[min(max(shared, 0), len(line)):]
	}
	return lines
}

// Unforeseen is said in place of an explanation that the author did not write.
const Unforeseen = "The author has no explanation for this outcome, so it may be particular to this machine. The evidence is real: trust it."
