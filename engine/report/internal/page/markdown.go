package page

import (
	"slices"
	"strings"

	"blastlab/engine/text"
)

// Markdown returns the page as GitHub-flavoured Markdown.
func (p Page) Markdown() string {
	blocks := []string{"# " + text.Markdown(p.Title)}
	paragraphs := func(lines ...string) {
		for _, line := range lines {
			blocks = append(blocks, text.Markdown(line))
		}
	}
	paragraphs(p.Lead...)
	for _, s := range p.Sections {
		if s.Detail {
			continue
		}
		blocks = append(blocks, "## "+text.Markdown(s.Heading), s.markdown())
		if s.HeatMap {
			paragraphs(Legend + "; a cell in brackets differs from " + s.Columns[1] + ".")
		}
	}
	paragraphs(p.Footer...)
	return strings.Join(blocks, "\n\n") + "\n"
}

func (s Section) markdown() string {
	var lines []string
	for _, item := range s.Items {
		lines = append(lines, "- "+text.Markdown(item))
	}
	addRow := func(cells []string) { lines = append(lines, "| "+strings.Join(cells, " | ")+" |") }
	if len(s.Rows) > 0 {
		var head []string
		for _, name := range s.Columns {
			head = append(head, text.Markdown(name))
		}
		addRow(head)
		addRow(slices.Repeat([]string{"---"}, len(head)))
	}
	for _, row := range s.Rows {
		var cells []string
		for _, cell := range row {
			cells = append(cells, cell.markdown(s.HeatMap))
		}
		addRow(cells)
	}
	return strings.Join(lines, "\n")
}

func (c Cell) markdown(symbolOnly bool) string {
	switch {
	case c.Changed:
		return `**\[` + c.Symbol + `\]**`
	case symbolOnly && c.Symbol != "":
		return c.Symbol
	case c.Tone == Bad:
		return "**" + text.Markdown(c.label()) + "**"
	}
	return text.Markdown(c.label())
}
