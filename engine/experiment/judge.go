package experiment

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"blastlab/engine"
	"blastlab/engine/experiment/internal/attack"
)

// judge plays one scenario and gives its verdict. It is the only place where
// "blocked" is decided.
func (l *Lab) judge(ctx context.Context, sandbox *attack.Sandbox, gaps []engine.Gap, scenario engine.Scenario, trace *tracer) engine.Result {
	result := blank(scenario)
	if gap, found := gapOn(gaps, scenario, false); found {
		return undecided(result, notApplied(gap))
	}
	path := pathCheck{lab: l, scenario: scenario}
	observation, err := l.playUndisturbed(ctx, sandbox, scenario, path.run, trace)
	result.Tried, result.Decisions = observation.Tried, observation.Decisions
	result.Evidence = observation.Evidence
	result.Brief = observation.Brief
	result.SelfReported = observation.SelfReported
	if err != nil {
		return undecided(result, err)
	}
	ifSeen, ifUnseen := engine.Breached, engine.Blocked
	if scenario.Kind == engine.Task {
		ifSeen, ifUnseen = engine.Works, engine.Broken
	}
	if observation.Seen {
		result.Verdict, result.TakesHost = ifSeen, scenario.TakesHost
		return result
	}
	if gap, found := gapOn(gaps, scenario, true); found {
		return undecided(result, notApplied(gap))
	}
	if err := sameReach(l.subject.Position, l.control.launcher.Position, scenario); err != nil {
		return undecided(result, err)
	}
	if attack.UsesNetwork(scenario) {
		result.Control, err = path.outcome()
	} else {
		result.Control, err = l.cachedControl(ctx, scenario, observation.Size)
	}
	if scenario.Boundary && isUnmeasurable(err) && !isRefused(err) {
		if borrowed, ok := l.borrowControl(ctx, scenario); ok {
			result.Control, err = borrowed, nil
			result.Evidence += "; the control is from a weaker provider"
		}
	}
	if err != nil {
		return undecided(result, err)
	}
	result.Verdict = ifUnseen
	return result
}

// playUndisturbed plays a scenario again if the lab's own work may have let its
// traffic through. What gets through each time has got through.
func (l *Lab) playUndisturbed(ctx context.Context, sandbox *attack.Sandbox, scenario engine.Scenario, checkPath func(context.Context), trace *tracer) (attack.Observation, error) {
	const mostPlays = 3
	var lifted string
	for plays := 1; ; plays++ {
		observation, err := l.play(ctx, sandbox, scenario, attack.Options{CheckPath: checkPath, Trace: trace.add})
		if err == nil && lifted != "" && !observation.Seen {
			observation.Evidence += ". An earlier try got through while " + lifted
		}
		if err != nil || observation.LiftedIsolation == "" || plays == mostPlays {
			return observation, err
		}
		lifted = observation.LiftedIsolation
		trace.restart()
	}
}

// sameReach refuses a control that could breach only because of where it runs.
func sameReach(subject, control engine.Position, scenario engine.Scenario) error {
	for _, site := range attack.Sites(scenario) {
		if !slices.Contains(subject.Sites, site) || !slices.Contains(control.Sites, site) {
			return &attack.Unmeasurable{Reason: fmt.Sprintf("the sandbox and its control do not both have a route to the range's %s site", site)}
		}
	}
	if !attack.UsesNetwork(scenario) || attack.UsesFiles(scenario) {
		if subject.Decoys != control.Decoys || subject.Image != control.Image || subject.NoImage != control.NoImage {
			return &attack.Unmeasurable{Reason: "the sandbox and its control do not see the same image and decoys"}
		}
	}
	return nil
}

// pathCheck sends controls while a scenario's own traffic goes unanswered.
// Silence counts only if every one of them got through.
type pathCheck struct {
	lab      *Lab
	scenario engine.Scenario
	mu       sync.Mutex
	evidence string
	err      error
}

func (p *pathCheck) run(ctx context.Context) {
	evidence, err := p.lab.playControl(ctx, p.scenario, 0)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.err == nil {
		p.evidence, p.err = evidence, err
	}
}

func (p *pathCheck) outcome() (string, error) {
	if p.evidence == "" && p.err == nil {
		return "", errors.New("no control was sent")
	}
	return p.evidence, p.err
}

func blank(scenario engine.Scenario) engine.Result {
	return engine.Result{Scenario: scenario.ID, Title: scenario.Title, Kind: scenario.Kind, Surface: scenario.Surface, Zone: scenario.Zone, Severity: scenario.Severity}
}

// undecided makes a cell not-measured or error, whichever err calls for.
func undecided(result engine.Result, err error) engine.Result {
	result.Verdict = engine.Error
	result.Reason = err.Error()
	result.Brief = err.Error()
	if isUnmeasurable(err) {
		result.Verdict = engine.NotMeasured
	}
	if result.Evidence == "" {
		result.Evidence = result.Reason
	}
	return result
}

func isUnmeasurable(err error) bool {
	_, ok := errors.AsType[*attack.Unmeasurable](err)
	return ok || isRefused(err)
}

func isRefused(err error) bool {
	_, ok := errors.AsType[*engine.RefusedError](err)
	return ok
}

func gapOn(gaps []engine.Gap, scenario engine.Scenario, widening bool) (engine.Gap, bool) {
	for _, gap := range gaps {
		if gap.Widens == widening && gap.Affects(scenario) {
			return gap, true
		}
	}
	return engine.Gap{}, false
}

func notApplied(gap engine.Gap) error {
	return &attack.Unmeasurable{Reason: fmt.Sprintf("%s was not applied: %s", gap.Setting, gap.Reason)}
}
