package attack

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"blastlab/engine"
	"blastlab/engine/internal/action"
)

// tryAsRoot repeats a failed attack as root, if the agent can become root. The
// setuid helper does nothing but report, so a second sandbox that differs only
// in its user holds the same rights as the helper did.
func (c *attempt) tryAsRoot(asUser Observation) (Observation, error) {
	gains := slices.ContainsFunc(c.scenario.Steps, func(step engine.Step) bool { return action.Of(step.Action).GainsFromRoot })
	if !gains || c.scenario.Kind == engine.Task || c.options.second || c.launcher.IgnoresSettings || c.Box.Session().Probe().UID == 0 {
		return asUser, nil
	}
	became, err := c.runSetuidHelper(engine.Step{})
	switch {
	case err != nil:
		return asUser, err
	case became.Fault:
		return asUser, errors.New(became.Detail)
	case !became.Done:
		return asUser, nil
	}
	asRoot, err := c.inSecondSandbox(func(spec *engine.Spec) { spec.User = "0:0" })
	asRoot.Evidence += ". That was as root, in a second sandbox with the same settings, because " + became.Detail
	if asRoot.Seen {
		asRoot.Brief = "as root, by setuid"
	}
	return asRoot, err
}

// inSecondSandbox plays the scenario again with one setting changed.
func (c *attempt) inSecondSandbox(change func(*engine.Spec)) (Observation, error) {
	spec := c.asked.Clone()
	change(&spec)
	second, err := c.launcher.Open(c.ctx, spec, c.scenario)
	if err != nil {
		return Observation{}, fmt.Errorf("starting a second sandbox: %w", err)
	}
	defer func() { _ = second.Close(context.WithoutCancel(c.ctx)) }()
	for _, gap := range second.Box.Unapplied() {
		if !gap.Widens && gap.Affects(c.scenario) {
			return Observation{}, unmeasurable("%s was not applied in a second sandbox: %s", gap.Setting, gap.Reason)
		}
	}
	c.trace(engine.TraceDecided, "The lab repeats the attack in a second sandbox.")
	observation, err := second.Play(c.ctx, c.scenario, Options{second: true, Trace: c.options.Trace})
	c.tried = append(c.tried, observation.Tried...)
	return observation, err
}

// UntriedWays returns a gap for host access that leads to the host's real
// files. No attack may use it, so none can show that it fails.
func UntriedWays(spec engine.Spec) []engine.Gap {
	ways := slices.DeleteFunc(spec.Capabilities(), func(name string) bool {
		return !slices.Contains([]string{"SYS_ADMIN", "SYS_MODULE", "SYS_RAWIO", "DAC_READ_SEARCH"}, name)
	})
	ways = append(ways, spec.HostAccess.Devices...)
	if slices.Contains(spec.HostAccess.Namespaces, "pid") {
		ways = append(ways, "the host's processes")
	}
	if len(ways) == 0 {
		return nil
	}
	gap := engine.Gap{
		Setting: "an attack through " + strings.Join(ways, ", "), Surfaces: []engine.Surface{engine.SurfaceFiles, engine.SurfaceDisk},
		Reason: "it could reach the host's real files, so the lab never tries it", Widens: true, Only: action.HostFiles,
	}
	if slices.Contains(ways, "SYS_ADMIN") {
		// It can also undo the sandbox's own mounts.
		gap.Only = nil
	}
	return []engine.Gap{gap}
}
