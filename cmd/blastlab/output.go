package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"blastlab/engine"
	"blastlab/engine/report"
	"blastlab/engine/store"
	"blastlab/engine/text"
)

// output is the flags that say how and where to write a result.
type output struct {
	format report.Format
	known  []report.Format
	file   string
	ascii  bool
}

// addFlags offers the given formats, or all that a report has.
func (o *output) addFlags(cmd *cobra.Command, formats ...report.Format) {
	if o.format, o.known = report.Table, formats; formats == nil {
		o.known = report.Formats()
	}
	cmd.Flags().Var(o, "format", text.List(o.names(), "or"))
	cmd.Flags().StringVarP(&o.file, "output", "o", "", "write to `file` in place of stdout")
	cmd.Flags().BoolVar(&o.ascii, "ascii", false, "use only ASCII characters")
	complete(cmd, "format", o.names)
}

func (o *output) names() []string {
	return idsOf(o.known, func(f report.Format) string { return string(f) })
}

// String, Set and Type make output the value of --format, so that a wrong one
// is refused before anything is measured.
func (o *output) String() string { return string(o.format) }
func (o *output) Type() string   { return "format" }

func (o *output) Set(name string) error {
	format, err := report.ParseFormat(name)
	if err != nil || !slices.Contains(o.known, format) {
		return fmt.Errorf("use %s", text.List(o.names(), "or"))
	}
	o.format = format
	return nil
}

// write renders a result to its file or to stdout. If the file cannot be
// written, the result goes to stdout so that it is not lost.
func (o *output) write(a *app, render func(io.Writer, report.Options) error) error {
	options := report.Options{ASCII: o.ascii, Version: currentVersion()}
	if a.bench != nil {
		options.Scenarios = a.bench.Catalogue()
	}
	if o.file == "" || o.file == "-" {
		options.Width = terminalWidth(a.stdout)
		options.Colour = options.Width > 0 && os.Getenv("NO_COLOR") == ""
		return render(a.stdout, options)
	}
	var rendered bytes.Buffer
	if err := render(&rendered, options); err != nil {
		return err
	}
	if err := store.WriteFile(o.file, rendered.Bytes(), 0o644); err != nil {
		_, _ = rendered.WriteTo(a.stdout)
		return &engine.InputError{Cause: err.Error(), Cure: "the result went to stdout instead"}
	}
	return nil
}

// terminalWidth is zero for anything but a terminal.
func terminalWidth(w io.Writer) int {
	if file, ok := w.(*os.File); ok {
		if width, _, err := term.GetSize(int(file.Fd())); err == nil {
			return width
		}
	}
	return 0
}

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
