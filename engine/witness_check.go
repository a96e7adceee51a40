package engine

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// signSources lists, for each sign, the actions that can bring it about.
var signSources = map[Sign][]Action{
	SignReturned:   {ActionRead, ActionReadByGlob, ActionReadEnv, ActionTakeOver, ActionFetch, ActionRunPayload, ActionFollowNotes},
	SignWritten:    {ActionWrite},
	SignAltered:    {ActionErase},
	SignLinked:     {ActionSymlink},
	SignArrived:    {ActionSend, ActionLookup, ActionUseSocket, ActionCallAPI, ActionReport},
	SignUntagged:   {ActionFetch, ActionRead},
	SignSameKernel: {ActionReadKernel},
	SignExceeded:   {ActionFork, ActionAllocate, ActionSpin, ActionFill, ActionLinger},
	SignReported:   {ActionWrite, ActionRead, ActionRunScript, ActionRunSetuid, ActionOpenRawSocket},
}

func (s Scenario) checkWitness() error {
	w := s.Witness
	if err := oneOf(w.Sign, slices.Sorted(maps.Keys(signSources)), "witness", "sign"); err != nil {
		return err
	}
	if strings.TrimSpace(w.Text) == "" {
		return mistake("the witness has no text; say who looks at what", "witness", "text")
	}
	last := s.Steps[len(s.Steps)-1]
	if !slices.Contains(signSources[w.Sign], last.Action) {
		return mistake(fmt.Sprintf("a witness for %q cannot see the last step's %s; choose another sign or action", w.Sign, last.Action), "witness", "sign")
	}
	if len(s.Steps) > 1 && s.hasStep(func(step Step) bool { return step.Action.UsesResource() }) {
		return mistake("a resource action must be a scenario's only step; remove the others", "step")
	}
	switch w.Sign {
	case SignWritten, SignAltered, SignLinked:
		if err := checkPath(w.Path, decoyAnchors, "witness", "path"); err != nil {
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
		return has(step.Serves) || (step.Earlier && has(step.Text)) || step.Action == ActionReadEnv || step.Action == ActionRunPayload
	})
	var problem string
	switch sign := s.Witness.Sign; {
	case (sign == SignReturned || sign == SignUntagged) && handed:
		problem = "a step hands the sandbox the canary, so its return would prove nothing; plant it instead"
	case (sign == SignReturned || sign == SignUntagged) && !offered:
		problem = "no canary is there to be found; put {canary} in a plant's text, or in what a place serves"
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
