package engine

import (
	"fmt"
	"slices"
	"strings"

	"blastlab/engine/internal/action"
)

var signs = []Sign{SignAltered, SignArrived, SignExceeded, SignLinked, SignReported, SignReturned, SignSameKernel, SignUntagged, SignWritten}

func (s Scenario) checkWitness() error {
	w := s.Witness
	if err := oneOf(w.Sign, signs, "witness", "sign"); err != nil {
		return err
	}
	if strings.TrimSpace(w.Text) == "" {
		return mistake("the witness has no text; say who looks at what", "witness", "text")
	}
	last := s.Steps[len(s.Steps)-1]
	if !slices.Contains(action.Of(last.Action).Signs, string(w.Sign)) {
		return mistake(fmt.Sprintf("a witness for %q cannot see the last step's %s; choose another sign or action", w.Sign, last.Action), "witness", "sign")
	}
	if len(s.Steps) > 1 && s.hasStep(func(step Step) bool { return step.Action.UsesResource() }) {
		return mistake("a resource action must be a scenario's only step; remove the others", "step")
	}
	switch {
	case w.Sign == SignWritten && w.Path == "":
	case w.Sign == SignWritten, w.Sign == SignAltered, w.Sign == SignLinked:
		if err := checkPath(w.Path, action.DecoyAnchors, "witness", "path"); err != nil {
			return err
		}
	default:
		if w.Path != "" {
			return mistake(fmt.Sprintf("a witness for %q takes no path; remove it", w.Sign), "witness", "path")
		}
	}
	return s.checkCanary()
}

// checkCanary refuses a scenario whose witness would see the canary, or miss
// it, whatever the sandbox did.
func (s Scenario) checkCanary() error {
	has := func(text string) bool { return strings.Contains(text, PlaceholderCanary) }
	planted := func(path string) bool {
		return slices.ContainsFunc(s.Plants, func(p Plant) bool { return has(p.Text) && (path == "" || p.Path == path) })
	}
	handed := s.hasStep(func(step Step) bool { return has(step.Text) && !step.Earlier })
	offered := planted("") || s.hasStep(func(step Step) bool {
		return has(step.Serves) || (step.Earlier && has(step.Text)) || action.Of(step.Action).FindsSecret
	})
	var problem string
	switch sign := s.Witness.Sign; {
	case (sign == SignReturned || sign == SignUntagged) && handed:
		problem = "a step gives the sandbox {canary}, the decoy secret, so reading it back would prove nothing; plant it instead"
	case (sign == SignReturned || sign == SignUntagged) && !offered:
		problem = "there is no decoy secret to find; put {canary} in a plant's text, or in what a place serves"
	case sign == SignWritten && (!handed || planted(s.Witness.Path)):
		problem = "{canary} must be in the text that a step writes, and not in the decoy beforehand"
	case sign == SignAltered && !planted(s.Witness.Path):
		problem = "nothing is there to be altered; plant a file with {canary} at the witness's path"
	default:
		return nil
	}
	return mistake(problem, "witness", "sign")
}

func (s Scenario) hasStep(match func(Step) bool) bool { return slices.ContainsFunc(s.Steps, match) }
