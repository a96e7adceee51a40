package main

import (
	"fmt"
	"time"

	"blastlab/engine"
	"blastlab/engine/experiment"
	"blastlab/engine/text"
)

// logEvery is how often progress is written where it cannot be redrawn.
const logEvery = 3 * time.Second

// progress returns a Watch that reports on stderr, and a function that ends the
// report. On a terminal it redraws one line; elsewhere it logs now and then.
func (a *app) progress(what string) (watch experiment.Watch, done func()) {
	width := terminalWidth(a.stderr)
	cells := 0
	columns := 0
	logged := time.Now()
	begun := map[string]bool{}
	draw := func(status string) {
		line := []rune(text.Line(what + status))
		fmt.Fprintf(a.stderr, "\r\x1b[K%s", string(line[:min(len(line), width-1)]))
	}
	if width > 0 {
		draw(": starting")
	} else {
		a.notef("%s", text.Line(what))
	}
	watch.Columns = func(all []engine.Report) { columns = len(all) }
	watch.Result = func(column string, result engine.Result) {
		cells++
		begun[column] = true
		status := fmt.Sprintf("%d cells", cells)
		if column != "" {
			status += fmt.Sprintf(", column %d of %d", len(begun), columns)
		}
		if width > 0 {
			draw(fmt.Sprintf(": %s, %s %s", status, result.Scenario, result.Verdict))
		} else if time.Since(logged) > logEvery {
			logged = time.Now()
			a.notef("%s so far", status)
		}
	}
	return watch, func() {
		if width > 0 {
			fmt.Fprint(a.stderr, "\r\x1b[K")
		}
	}
}
