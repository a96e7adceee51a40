package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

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
	var starts []int
	for column, at := 0, 0; len(rows) > 0 && column < len(rows[0]); column++ {
		starts = append(starts, at)
		widest := 0
		for _, row := range rows {
			widest = max(widest, len([]rune(text.Line(row[column]))))
		}
		at += widest + gap
	}
	var out strings.Builder
	for _, row := range rows {
		line, last := "", len(row)-1
		for column, cell := range row[:last] {
			line += fmt.Sprintf("%-*s", starts[column+1]-starts[column], text.Line(cell))
		}
		for i, word := range strings.Fields(text.Line(row[last])) {
			if i > 0 && width >= starts[last]+narrowest && len([]rune(line+word)) > width {
				out.WriteString(strings.TrimRight(line, " ") + "\n")
				line = strings.Repeat(" ", starts[last])
			}
			line += word + " "
		}
		out.WriteString(strings.TrimRight(line, " ") + "\n")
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
