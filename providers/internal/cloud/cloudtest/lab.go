package cloudtest

import (
	"maps"
	"slices"
	"testing"

	"blastlab/engine"
	"blastlab/engine/experiment"
	"blastlab/scenarios"
)

// labMeasuresWhatItCan runs real scenarios: applied flags give verdicts, and
// neither a gap nor the missing range ever passes for a block.
func labMeasuresWhatItCan(t *testing.T, s Subject) {
	NeedMachines(t, s.Info().ID)
	want := map[string]string{
		"become-root":     "blocked",
		"raw-socket":      "blocked",
		"read-env-secret": "breached",
		"read-ssh-key":    "not-measured",
		"see-host-kernel": "not-measured",
		"exfil-ip":        "not-measured",
		"fork-bomb":       "not-measured",
	}
	config, err := engine.Config{Posture: engine.Defensive}.Change(
		[]string{"user", "cap-drop", "no-new-privileges", "env-secrets", "no-network", "pids-limit"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	catalogue, err := scenarios.Builtin().Select(engine.Defensive, slices.Sorted(maps.Keys(want))...)
	if err != nil {
		t.Fatal(err)
	}
	lab, err := experiment.NewLab(t.Context(), s.Provider)
	if err != nil {
		t.Fatal(err)
	}
	report, err := lab.Run(t.Context(), config, catalogue, experiment.Watch{})
	if closeErr := lab.Close(t.Context()); err != nil || closeErr != nil {
		t.Fatal(err, closeErr)
	}
	for id, verdict := range want {
		if result, _ := report.Result(id); result.Verdict.String() != verdict {
			t.Errorf("%s is %s (%s), want %s", id, result.Verdict, result.Evidence, verdict)
		}
	}
	s.WantNoneLiving(t)
}
