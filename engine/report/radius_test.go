package report_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"blastlab/engine"
	"blastlab/engine/report"
)

func TestTheHTMLReportDrawsTheRadius(t *testing.T) {
	draw := func(verdicts ...engine.Verdict) string {
		run := engine.Report{Format: engine.Format, Provider: "docker", Profile: "mine"}
		for _, verdict := range verdicts {
			run.Results = append(run.Results, engine.Result{Scenario: verdict.String(), Kind: engine.Attack, Zone: engine.ZoneNetwork, Verdict: verdict})
		}
		var page strings.Builder
		require.NoError(t, report.WriteRun(&page, report.HTML, run, report.Options{}))
		return page.String()
	}
	// Half of the ring's area lies within the root of (0.33² + 1) / 2.
	assert.Contains(t, draw(engine.Breached, engine.Blocked), `class="lit" d="M0.0 -33.0L0.0 -74.5A74.5 74.5 `)
	unknown := draw(engine.NotMeasured, engine.Blocked)
	assert.Contains(t, unknown, `class="unmeasured" d=`)
	assert.NotContains(t, unknown, `class="lit"`)
	assert.NotContains(t, unknown, `class="zone good"`)
	assert.Contains(t, draw(engine.Blocked), `class="zone good"`)
	assert.NotContains(t, draw(), "<svg")
}
