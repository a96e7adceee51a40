package main

import (
	"encoding/json"
	"io"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"blastlab/engine/report"
	"blastlab/engine/text"
)

// writeListing writes value as JSON, or the rows as a table whose first row is its head.
func writeListing[T any](a *app, o *output, value T, rows [][]string) error {
	return o.write(a, func(w io.Writer, options report.Options) error {
		if o.format == report.JSON {
			encoder := json.NewEncoder(w)
			encoder.SetIndent("", "  ")
			return encoder.Encode(value)
		}
		_, err := io.WriteString(w, columns(rows, options.Width))
		return err
	})
}

// columns lines up rows, and wraps the last column to a terminal's width.
func columns(rows [][]string, width int) string {
	const gap, narrowest = 2, 24
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], ansi.StringWidth(text.Line(cell))+gap)
		}
	}
	var out strings.Builder
	for _, row := range rows {
		start, last := "", len(row)-1
		for i, cell := range row[:last] {
			start += text.Line(cell) + strings.Repeat(" ", widths[i]-ansi.StringWidth(text.Line(cell)))
		}
		indent := ansi.StringWidth(start)
		room := width - indent
		if room < narrowest {
			room = 0
		}
		wrapped := strings.Join(text.Wrap(text.Line(row[last]), room), "\n"+strings.Repeat(" ", indent))
		out.WriteString(strings.TrimRight(start+wrapped, " ") + "\n")
	}
	return out.String()
}

// writeTextOrJSON writes a value that can describe itself.
func writeTextOrJSON[T interface{ WriteText(io.Writer) error }](a *app, o *output, value T) error {
	if o.format == report.JSON {
		return writeListing(a, o, value, nil)
	}
	return o.write(a, func(w io.Writer, _ report.Options) error { return value.WriteText(w) })
}
