package bench

import (
	"context"
	"os"
	"path/filepath"

	"blastlab/engine/store"
	"blastlab/tui/internal/ui"
)

// welcome explains the Bench on a first start. It takes the place of a
// line of detail rather than opening a dialog, so every key already does what it says.
type welcome struct {
	showing bool
	job     ui.Job
}

func welcomedFile() string { return filepath.Join(store.StateDir(), "welcomed.toml") }

func newWelcome() welcome {
	_, err := os.Stat(welcomedFile())
	return welcome{showing: err != nil, job: ui.Job{Light: true}}
}

func (w *welcome) dismiss(env *ui.Env) {
	if !w.showing {
		return
	}
	w.showing = false
	env.Start(&w.job, func(context.Context, ui.Post) {
		// If this fails, the only harm is another welcome.
		_ = store.WriteFile(welcomedFile(), []byte("format = 1\n"), 0o644)
	})
}

func (*welcome) line(t ui.Theme) string {
	return t.Paint(ui.Strong, "Welcome.") + " Real attacks, on decoys. " + t.Paint(ui.Accent, "space") + " flips a flag, " +
		t.Paint(ui.Accent, "4") + " opens a guided lab."
}
