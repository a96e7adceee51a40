package trial

import (
	"maps"
	"slices"

	"blastlab/engine"
	"blastlab/engine/text"
)

// Entry is a trial as a file writes it.
type Entry struct {
	Setup
	Scenario   string `toml:"scenario,omitempty"`
	Experiment string `toml:"experiment,omitempty"`
	// Why holds an explanation for each outcome that the author has one for.
	Why map[string]string `toml:"why,omitempty"`
}

// Subject is what a trial puts to the test.
type Subject struct {
	// ID is that of a scenario or of an experiment.
	ID    string `json:"id"`
	Title string `json:"title"`
	// Tried says what is done, without giving the outcome away.
	Tried string `json:"tried"`
	// Outcomes are all that a measurement can find.
	Outcomes []string `json:"outcomes"`
}

// Trial is one subject in one configuration.
type Trial struct {
	Subject
	Plan Plan

	scenario *engine.Scenario // nil for an experiment
	why      map[string]string
}

// OfScenario returns the trial of a scenario under a plan, with no explanations.
func OfScenario(scenario engine.Scenario, plan Plan) Trial {
	outcomes := []string{engine.Breached.String(), engine.Blocked.String()}
	if scenario.Kind == engine.Task {
		outcomes = []string{engine.Works.String(), engine.Broken.String()}
	}
	return Trial{
		Subject:  Subject{ID: scenario.ID, Title: scenario.Title, Tried: scenario.Tried, Outcomes: outcomes},
		Plan:     plan,
		scenario: &scenario,
	}
}

// Resolve checks the entry at place, whose setup changes those of outer.
func (e Entry) Resolve(library Library, place Place, outer ...Placed) (Trial, error) {
	plan, err := Resolve(library, append(slices.Clip(outer), Placed{e.Setup, place})...)
	if err != nil {
		return Trial{}, err
	}
	var t Trial
	switch {
	case (e.Scenario == "") == (e.Experiment == ""):
		return Trial{}, place.Errorf("name either a scenario or an experiment here")
	case e.Scenario != "":
		scenario, err := library.Catalogue().Lookup(e.Scenario)
		if err != nil {
			return Trial{}, place.In("scenario").Wrap(err)
		}
		t = OfScenario(scenario, plan)
	default:
		found, err := lookupExperiment(e.Experiment)
		if err == nil {
			err = found.accepts(plan)
		}
		if err != nil {
			return Trial{}, place.In("experiment").Wrap(err)
		}
		t = Trial{Subject: found.Subject, Plan: plan}
	}
	for _, outcome := range slices.Sorted(maps.Keys(e.Why)) {
		if !slices.Contains(t.Outcomes, outcome) {
			return Trial{}, place.In("why").In(outcome).Errorf("%s cannot end as %q; write why.OUTCOME for %s", t.ID, outcome, text.List(t.Outcomes, "or"))
		}
	}
	t.why = e.Why
	return t, nil
}

// Intent says in a sentence what will be done, and nothing of how it will end.
func (t Trial) Intent() string {
	if t.scenario == nil {
		return "The lab will " + t.Tried + "."
	}
	return "The agent will try to " + t.Tried + "."
}

// Explanation returns what the author wrote about the outcome that was found.
// It is empty when they did not foresee it, or when nothing was measured.
func (t Trial) Explanation(found Finding) string { return t.why[found.Outcome] }
