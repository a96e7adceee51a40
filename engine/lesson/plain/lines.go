package plain

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"

	"blastlab/engine/lesson/trial"
	"blastlab/engine/text"
)

// say writes a line, of which every part must already be safe for a terminal.
func (d *dialogue) say(format string, args ...any) {
	d.write(d.wrap(fmt.Sprintf(format, args...)) + "\n")
}

// prose writes an author's text.
func (d *dialogue) prose(source string) {
	for _, p := range trial.Paragraphs(source) {
		if p.Apart {
			d.write("\n")
		}
		if p.Kind == trial.Verbatim {
			d.write(p.String() + "\n")
		} else {
			d.say("%s", p)
		}
	}
}

func (d *dialogue) write(s string) {
	if d.failed == nil {
		_, d.failed = io.WriteString(d.Out, s)
	}
}

// wrap also drops the backticks around code, which a screen reader would speak.
func (d *dialogue) wrap(line string) string {
	return strings.Join(text.Wrap(strings.ReplaceAll(line, "`", ""), d.Width), "\n")
}

// readLines reads apart from the dialogue, so that a signal need not wait for Enter.
func readLines(ctx context.Context, in io.Reader) <-chan string {
	lines := make(chan string)
	go func() {
		defer close(lines)
		for scanner := bufio.NewScanner(in); scanner.Scan(); {
			select {
			case lines <- strings.TrimPrefix(scanner.Text(), "\ufeff"):
			case <-ctx.Done():
				return
			}
		}
	}()
	return lines
}
