package bench

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"blastlab/engine/store"
	"blastlab/tui/internal/ui"
)

// welcome explains the Bench on a first start. It takes the detail panel's
// place rather than opening a dialog, so every key already does what it says.
type welcome struct {
	showing bool
	job     ui.Job
}

func welcomedFile() string { return filepath.Join(store.StateDir(), "welcomed.toml") }

func newWelcome() welcome {
	_, err := os.Stat(welcomedFile())
	return welcome{showing: err != nil}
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

func (*welcome) panel(t ui.Theme, size ui.Size) []string {
	width := size.Inner().W
	lines := slices.Concat(
		ui.Wrap("Harmless attacks run for real, against decoy keys, files and hosts.", width),
		t.Para(ui.Strong, "Press space to turn a flag off or on, and watch which attack flips.", width),
		ui.Wrap("New to this? 4 opens a guided lab. Have a docker run line? Paste it here.", width))
	return t.Panel(ui.Panel{Title: "Welcome"}, lines, size)
}
