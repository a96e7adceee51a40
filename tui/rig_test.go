package tui

import (
	"testing"

	"blastlab/engine"
	"blastlab/tui/internal/app"
	"blastlab/tui/internal/desk"
	"blastlab/tui/internal/kit"
	"blastlab/tui/internal/stage"
)

// rig is the whole workbench on a stage, over a fake engine.
type rig struct {
	*stage.Stage
	backend *fakeBackend
	desk    *desk.Desk
	program app.Options
}

type rigOptions struct {
	provider string
	theme    kit.Theme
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
	env := kit.NewEnv(o.theme)
	var err error
	if r.desk, err = desk.New(env, r.backend, desk.Options{Provider: o.provider, Config: course}); err != nil {
		t.Fatal(err)
	}
	r.program = assemble(r.desk, Options{})
	r.desk.PickProvider()
	r.Stage = stage.Start(t, env, r.program)
	return r
}

// Finished matches the Bench's status line once a run is over.
const Finished = `  \d+\.\ds`
