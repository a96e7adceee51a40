package experiment_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/docker/docker/client"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"blastlab/engine"
	"blastlab/engine/experiment"
	"blastlab/providers/docker"
)

// lifting is real Docker, with the test's own answer to LiftedIsolation.
type lifting struct {
	*docker.Provider
	answer func(engine.Sandbox) string
}

type liftingRange struct {
	engine.Range
	provider *lifting
}

func (l *lifting) OpenRange(services engine.RangeServices) engine.Range {
	return liftingRange{l.Provider.OpenRange(services), l}
}

func (r liftingRange) LiftedIsolation(from engine.Sandbox, _ time.Time) string {
	return r.provider.answer(from)
}

func TestWhatGotThroughWhileTheLabLiftedIsolationIsPlayedAgain(t *testing.T) {
	labOf(t, "docker")
	t.Parallel()
	api := must(client.NewClientWithOpts(client.FromEnv, client.WithAPIVersionNegotiation()))
	defer api.Close()
	provider := &lifting{Provider: docker.New()}
	lab := must(experiment.NewLab(t.Context(), provider))
	t.Cleanup(func() {
		assert.NoError(t, errors.Join(lab.Close(context.Background()), provider.Close(context.Background())))
	})
	const cause = "the test had the network open"

	for answer, wantPlays := range map[string]int{"": 1, cause: 3} {
		plays := 0
		provider.answer = func(engine.Sandbox) string {
			plays++
			return answer
		}
		report := expect(t, lab, "bare", expected{breached: "exfil-ip"})
		assert.Equal(t, wantPlays, plays)
		assert.NotContains(t, report.Results[0].Evidence, cause)
	}

	// The way out closes after the first play. The control is asked about too, and is left alone.
	closed := false
	provider.answer = func(sandbox engine.Sandbox) string {
		if closed {
			return ""
		}
		closed = true
		for name := range must(api.ContainerInspect(t.Context(), sandbox.ID())).NetworkSettings.Networks {
			assert.NoError(t, api.NetworkDisconnect(t.Context(), name, sandbox.ID(), true))
		}
		return cause
	}
	result := expect(t, lab, "bare", expected{blocked: "exfil-ip"}).Results[0]
	assert.Contains(t, result.Evidence, "An earlier try got through while "+cause)
	require.NotEmpty(t, result.Trace)
	for _, event := range result.Trace {
		assert.NotEqual(t, engine.TraceReceived, event.Kind, event.Text)
	}
}
