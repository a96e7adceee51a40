package trial

import (
	"testing"
	"time"

	"blastlab/engine"
	"blastlab/engine/lifecycle"
	"blastlab/engine/lifecycle/drill"
)

func TestExperimentsHaveAnOutcomeOnlyWhenTheyMeasuredOne(t *testing.T) {
	const ms = time.Millisecond
	resumed := lifecycle.Progress{Resumed: []int{15}}
	for name, c := range map[string]struct {
		found Finding
		want  string
	}{
		"warm is quick":       {judgeLatency(drill.Latency{Cold: drill.Samples{400 * ms}, Warm: drill.Samples{9 * ms}}), faster},
		"warm saves little":   {judgeLatency(drill.Latency{Cold: drill.Samples{12 * ms}, Warm: drill.Samples{9 * ms}}), alike},
		"no warm sample":      {judgeLatency(drill.Latency{Cold: drill.Samples{400 * ms}}), ""},
		"frozen":              {judgeSuspension(drill.Suspension{BusyCPU: 400 * ms}, engine.Outside), freezes},
		"not frozen":          {judgeSuspension(drill.Suspension{BusyCPU: 400 * ms, SuspendedCPU: 300 * ms}, engine.Outside), spins},
		"dead counter":        {judgeSuspension(drill.Suspension{}, engine.Outside), ""},
		"provider cannot":     {judgeSuspension(drill.Suspension{Refused: "no freezer"}, engine.Outside), ""},
		"architecture cannot": {judgeSuspension(drill.Suspension{Refused: "the loop"}, engine.Inside), refused},
		"gave up":             {judgeRecovery(drill.Recovery{}), stops},
		"lost lines":          {judgeRecovery(drill.Recovery{Finished: true, Progress: resumed, Missing: []int{1}}), inexact},
		"doubled a line":      {judgeRecovery(drill.Recovery{Finished: true, Progress: resumed, Duplicated: []int{15}}), inexact},
		"recovered":           {judgeRecovery(drill.Recovery{Finished: true, Progress: resumed}), whole},
		"never crashed":       {judgeRecovery(drill.Recovery{Finished: true}), ""},
	} {
		if c.found.Outcome != c.want || (c.want == "") != (c.found.Reason != "") {
			t.Errorf("%s: %+v, want %q", name, c.found, c.want)
		}
	}
}
