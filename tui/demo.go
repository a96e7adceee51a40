package tui

import (
	"context"

	"blastlab/engine/demo"
	"blastlab/engine/experiment"
	"blastlab/engine/lesson/trial"
	"blastlab/tui/internal/app"
	"blastlab/tui/internal/player"
)

// DemoOptions say how to present a script live.
type DemoOptions struct {
	// Workbench does the measuring. Demo closes it, with the clean-up on screen.
	Workbench *experiment.Workbench
	// Provider is an id, or empty to have one picked.
	Provider string
	// ASCII draws with ASCII characters only.
	ASCII bool
}

// Demo presents a script, measuring its slides ahead of the presenter.
func Demo(ctx context.Context, script *demo.Script, o DemoOptions) error {
	env := app.NewEnv(o.ASCII)
	screen := player.New(env, script.Show(), func(ctx context.Context, ready func(int, demo.Beat)) error {
		return script.Prepare(ctx, trial.NewBench(o.Workbench, o.Provider), ready)
	})
	return app.Run(ctx, env, app.Options{Tabs: []app.Tab{{Title: "Demo", Screen: screen}}, Close: o.Workbench.Close})
}

// Replay presents a recording. It needs no provider.
func Replay(ctx context.Context, recording *demo.Show, ascii bool) error {
	env := app.NewEnv(ascii)
	return app.Run(ctx, env, app.Options{Tabs: []app.Tab{{Title: "Replay", Screen: player.New(env, recording, nil)}}})
}
