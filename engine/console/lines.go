package console

import (
	"context"
	"errors"
	"io"

	"blastlab/engine/harness"
)

// Lines is a shell in a sandbox, for a caller that reads the lines and shows the
// output itself. The folder and the variables last from one line to the next.
type Lines struct{ shell remote }

// NewLines starts nothing until the first line. Output goes to out, not escaped.
func NewLines(box *harness.Box, out io.Writer) *Lines {
	return &Lines{remote{box: box, out: newDisplay(Streams{Stdout: out, Stderr: out}), typed: true}}
}

// Prompt returns the folder and the sign to show before a line.
func (l *Lines) Prompt() string { return l.shell.prompt() }

// Run runs a line. ended is false when the wall clock or ctx stopped it. After
// `exit`, the next line gets a new shell.
func (l *Lines) Run(ctx context.Context, line string) (ended bool, err error) {
	err = l.shell.run(ctx, line)
	if errors.Is(err, io.EOF) {
		l.shell.stop()
		return true, nil
	}
	return l.shell.process != nil || l.shell.status == statusRefused, err
}

// Close ends the shell and all that it started.
func (l *Lines) Close() { l.shell.stop() }
