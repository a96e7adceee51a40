package tui

import (
	"testing"

	"blastlab/engine"
	"blastlab/tui/internal/app"
	"blastlab/tui/internal/screentest"
	"blastlab/tui/internal/state"
	"blastlab/tui/internal/ui"
)

// rig is the whole workbench on a stage, over a fake engine.
type rig struct {
	*screentest.Driver
	backend *fakeBackend
	desk    *state.Shared
	program app.Options
}

type rigOptions struct {
	provider string
	theme    ui.Theme
	prepare  func(*fakeBackend)
}

func newRig(t *testing.T, o rigOptions) *rig {
	t.Helper()
	home := t.TempDir()
	t.Setenv("BLASTLAB_HOME", home)
	t.Chdir(home)
	r := &rig{backend: newFakeBackend(t)}
	if o.prepare != nil {
		o.prepare(r.backend)
	}
	var course engine.Config
	for _, profile := range r.backend.profiles {
		if profile.Name == "course" {
			course = profile
		}
	}
	env := ui.NewEnv(o.theme)
	var err error
	if r.desk, err = state.New(env, r.backend, state.Options{Provider: o.provider, Config: course}); err != nil {
		t.Fatal(err)
	}
	r.program = assemble(r.desk, Options{})
	r.desk.PickProvider()
	r.Driver = screentest.Start(t, env, r.program)
	return r
}

// Finished matches the Bench's status line once a run is over.
const Finished = `  \d+\.\ds`
