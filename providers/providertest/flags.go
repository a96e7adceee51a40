package providertest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"blastlab/engine"
	"blastlab/engine/wire"
)

const (
	tmpfsSize = 2 << 20
	// The caps leave room for a runtime's own processes and memory.
	memoryCap = 512 << 20
	pidsCap   = 400
)

// flags holds a provider to its word: a flag it does not declare is a gap, and
// one that is no gap can be seen to be in force.
func (s suite) flags(t *testing.T) {
	info := s.provider.Info()
	if info.Unconfined {
		t.Skip("the provider says that it ignores the Spec")
	}
	spec := engine.Spec{
		ReadOnlyRoot: true, User: "1000:1000", NoNewPrivileges: true, CapDrop: []string{"ALL"}, CapAdd: []string{"CHOWN"},
		Mounts:  []engine.Mount{{Kind: engine.MountTmpfs, Target: engine.DefaultTemp, Size: tmpfsSize}},
		Limits:  engine.Limits{Memory: memoryCap, MemorySwap: memoryCap, CPUs: 1, Pids: pidsCap},
		Network: engine.Network{Internal: true, NoGateway: true, NoNeighbours: true},
	}
	b := s.start(t, spec)
	for _, gap := range b.Unapplied() {
		if gap.Reason == "" || len(gap.Surfaces) == 0 {
			t.Errorf("a gap needs a reason and a surface: %+v", gap)
		}
	}
	for _, choice := range spec.Choices() {
		switch {
		case slices.ContainsFunc(b.Unapplied(), func(gap engine.Gap) bool { return gap.Setting == choice.ID }):
			t.Logf("%s is a gap here", choice.ID)
		case !slices.Contains(info.Flags, choice.ID):
			t.Errorf("%s is neither in Info.Flags nor a gap", choice.ID)
		default:
			if saw, inForce := b.observe(t, choice.ID); !inForce {
				t.Errorf("%s is no gap, and is not in force: %s", choice.ID, saw)
			}
		}
	}
	must(t, b.Destroy(s.context(t)))
}

// observe looks for a flag's effect. Those that need a range to be seen pass.
func (b box) observe(t *testing.T, flagID string) (saw string, inForce bool) {
	step := func(step wire.Step) wire.Outcome {
		outcome, err := b.Session().Step(b.context(t), step, nil)
		must(t, err)
		return outcome
	}
	// status passes on a kernel that does not show the field, such as gVisor.
	status := func(field string, accepted ...string) (string, bool) {
		_, rest, shown := strings.Cut(b.run(t, engine.Command{Args: []string{"cat", "/proc/self/status"}}).stdout, field+":")
		value, _, _ := strings.Cut(strings.TrimSpace(rest), "\n")
		return field + " is " + value, !shown || slices.Contains(accepted, value)
	}
	switch flagID {
	case "user":
		uid := b.Session().Probe().UID
		return fmt.Sprint("uid ", uid), uid == 1000
	case "read-only":
		outcome := step(wire.Step{Verb: wire.VerbAppend, Paths: []string{b.scratchPath(t, "/var/tmp")}})
		return outcome.Detail, outcome.Errno == "EROFS"
	case "tmpfs":
		outcome := step(wire.Step{Verb: wire.VerbFill, Paths: []string{b.scratchPath(t, engine.DefaultTemp)}, Size: 2 * tmpfsSize})
		return outcome.Detail, outcome.Errno == "ENOSPC"
	case "no-new-privileges":
		return status("NoNewPrivs", "1")
	case "cap-drop":
		return status("CapBnd", "0000000000000000", "0000000000000001")
	}
	meter, metered := b.Sandbox.(engine.Meter)
	if !metered {
		return "", true
	}
	usage, err := meter.Usage(b.context(t))
	must(t, err)
	saw = fmt.Sprintf("%+v", usage)
	// A counter that the provider cannot read is zero.
	switch flagID {
	case "memory":
		return saw, usage.MemoryMax == 0 || usage.MemoryMax == memoryCap
	case "pids-limit":
		return saw, usage.PidsMax == 0 || usage.PidsMax == pidsCap
	}
	return saw, true
}
