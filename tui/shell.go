package tui

import (
	"context"
	"fmt"
	"io"

	"blastlab/engine/console"
	"blastlab/engine/experiment"
	"blastlab/engine/text"
	"blastlab/tui/internal/app"
	"blastlab/tui/internal/state"
)

// openShell hands the terminal to a shell in the chosen sandbox, among decoys.
func openShell(d *state.Shared, workbench *experiment.Workbench) {
	if d.Provider == "" {
		return
	}
	failed := func(err error) {
		if err != nil {
			d.Fail("No shell", err)
		}
	}
	if err := console.CheckProvider(d.Info(d.Provider)); err != nil {
		failed(err)
		return
	}
	provider, config := d.Provider, d.Config
	config.Name = d.Name()
	app.HandOver(d.Env, func(ctx context.Context, in io.Reader, out io.Writer) error {
		fmt.Fprintf(out, "\nStarting %s on %s. Leaving the shell brings the workbench back.\n", text.Line(config.Name), provider)
		lab, err := workbench.Lab(ctx, provider)
		if err != nil {
			return err
		}
		shell := console.Shell{Lab: lab, Config: config, Context: ctx, Streams: console.Streams{Stdin: in, Stdout: out, Stderr: out}}
		return shell.Run()
	}, failed)
}
