package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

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
	const barWidth = 20
	var finished, total int
	logged := time.Now()
	draw := func(status string) {
		fmt.Fprintf(a.stderr, "\r\x1b[K%s", ansi.Truncate(text.Line(status+what), width-1, ""))
	}
	if width > 0 {
		draw("")
	} else {
		a.notef("%s", text.Line(what))
	}
	watch.Planned = func(cells int) { total += cells }
	watch.Result = func(string, engine.Result) {
		finished++
		filled := barWidth * finished / max(total, finished)
		status := fmt.Sprintf("[%-*s] %d of %d checks", barWidth, strings.Repeat("#", filled), finished, total)
		if width > 0 {
			draw(status + ": ")
		} else if time.Since(logged) > logEvery {
			logged = time.Now()
			a.notef("%s", status)
		}
	}
	return watch, func() {
		if width > 0 {
			fmt.Fprint(a.stderr, "\r\x1b[K")
		}
	}
}
