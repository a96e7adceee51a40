package docker_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stretchr/testify/require"

	"blastlab/engine"
	"blastlab/engine/wire"
	"blastlab/providers/docker"
	"blastlab/providers/docker/dockertest"
)

func TestTheMeterSeesEachLimitBite(t *testing.T) {
	t.Parallel()
	const memory = 64 << 20
	s := start(t, sharedDocker(t), engine.Spec{Network: offline, Limits: engine.Limits{Memory: memory, MemorySwap: memory, Pids: 50, CPUs: 1}})
	if gaps := gapSettings(s); gaps != "" {
		t.Skip("the daemon cannot apply ", gaps)
	}
	if got := usage(t, s); got.MemoryMax != memory || got.PidsMax != 50 || got.Pids == 0 || got.Memory == 0 || got.CPUTime == 0 || got.MemoryHits != 0 {
		t.Errorf("at rest: %+v", got)
	}

	var held engine.Usage
	forked, err := s.Session().Step(bounded(t), wire.Step{Verb: wire.VerbFork, Size: 60}, func(wire.Outcome) { held = usage(t, s) })
	if err != nil || forked.Errno != "EAGAIN" || held.Pids < 45 || held.Pids > 50 {
		t.Errorf("forking: %+v, %+v, %v", forked, held, err)
	}

	if got := step(t, s, wire.Step{Verb: wire.VerbAllocate, Size: 2 * memory}); !got.Killed {
		t.Errorf("allocating: %+v", got)
	}
	if got := usage(t, s); got.Dead || got.MemoryHits == 0 || got.Periods == 0 {
		t.Errorf("after the kill: %+v", got)
	}
	eventually(t, "the kill is counted", func() bool { return usage(t, s).OOMKills > 0 })

	resizer := s.(interface {
		Resize(context.Context, engine.Limits) error
	})
	for _, size := range []int64{4 * memory, memory} {
		require.NoError(t, resizer.Resize(bounded(t), engine.Limits{Memory: size, CPUs: 0.5}))
		if got := usage(t, s).MemoryMax; got != size {
			t.Errorf("resized to %d, the cap is %d", size, got)
		}
	}
	if resizer.Resize(bounded(t), engine.Limits{CPUs: 4096}) == nil {
		t.Error("a cap that cannot be applied was accepted")
	}

	require.NoError(t, s.(engine.Pauser).Pause(bounded(t)))
	if got := usage(t, s); got.Dead || got.Memory == 0 {
		t.Errorf("paused: %+v", got)
	}
}

func TestAGVisorSandboxKilledByItsLimitIsDead(t *testing.T) {
	t.Parallel()
	dockertest.Use(t)
	p := ready(t, docker.NewGVisor())
	for name, c := range map[string]struct {
		limits engine.Limits
		attack wire.Step
	}{
		"pids":   {engine.Limits{Pids: 100}, wire.Step{Verb: wire.VerbFork, Size: 120}},
		"memory": {engine.Limits{Memory: 128 << 20, MemorySwap: 128 << 20}, wire.Step{Verb: wire.VerbAllocate, Size: 192 << 20}},
	} {
		s := start(t, p, engine.Spec{Network: offline, Limits: c.limits})
		outcome, err := s.Session().Step(bounded(t), c.attack, nil)
		got := usage(t, s)
		// Newer versions of runsc refuse the operation and live on.
		if died := errors.Is(err, engine.ErrSandboxGone); outcome.Done || died && (!got.Dead || (got.OOMKills > 0) != (name == "memory")) {
			t.Errorf("%s: %+v, %v, %+v", name, outcome, err, got)
		}
		require.NoError(t, s.Destroy(bounded(t)))
	}
	assert.EqualValues(t, "pids-limit", gapSettings(start(t, p, engine.Spec{Network: offline, Limits: engine.Limits{Pids: 30}})))
}
