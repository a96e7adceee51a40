package lesson

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"blastlab/engine"
	"blastlab/engine/lesson/trial"
)

// A digit answers a question.
const maxChoices = 9

type stepFile struct {
	trial.Setup
	ID        string         `toml:"id"`
	Title     string         `toml:"title"`
	Text      string         `toml:"text"`
	Hints     []string       `toml:"hints"`
	Takeaway  string         `toml:"takeaway"`
	Picture   bool           `toml:"picture"`
	Predict   []trial.Entry  `toml:"predict"`
	Choices   []Choice       `toml:"choice"`
	Challenge *challengeFile `toml:"challenge"`
}

type challengeFile struct {
	Block    []string `toml:"block"`
	Breach   []string `toml:"breach"`
	Keep     []string `toml:"keep"`
	Flags    []string `toml:"flags"`
	Most     int      `toml:"most"`
	Solution []string `toml:"solution"`
}

func (f stepFile) resolve(library trial.Library, lesson trial.Placed, place trial.Place) (*Step, error) {
	if blank(f.Title) || blank(f.Text) {
		return nil, place.Errorf("a step needs a title and a text")
	}
	id, err := chooseID(place, f.ID, slug(f.Title))
	if err != nil {
		return nil, err
	}
	layers := []trial.Placed{lesson, {Setup: f.Setup, Place: place}}
	plan, err := trial.Resolve(library, layers...)
	if err != nil {
		return nil, err
	}
	step := &Step{ID: id, Kind: Reading, Title: oneLine(f.Title), Text: f.Text, Hints: f.Hints, takeaway: f.Takeaway}
	predicts := len(f.Predict) > 0
	asks := len(f.Choices) > 0
	challenges := f.Challenge != nil
	switch {
	case predicts && asks, predicts && challenges, asks && challenges:
		err = place.Errorf("a step takes only one of predict, choice and challenge; make a step for each")
	case f.Picture && !predicts:
		err = place.In("picture").Errorf("a picture needs a run; add a [[step.predict]]")
	case predicts:
		step.Kind = Prediction
		step.Round, err = trial.NewRound(library, "predict", f.Predict, f.Picture, layers...)
	case asks:
		step.Kind = Question
		step.Choices, err = checkChoices(f.Choices, place)
	case challenges:
		step.Kind = Puzzle
		if step.Challenge, err = f.Challenge.resolve(library, plan, place.In("challenge")); err == nil {
			step.Hints = append(step.Hints, step.Challenge.solutionHint())
		}
	case f.Takeaway != "" || len(f.Hints) > 0:
		err = place.Errorf("hints and a takeaway need something to do; add a predict, a choice or a challenge")
	}
	if err != nil {
		return nil, err
	}
	step.fingerprint = fingerprint(step)
	return step, nil
}

func checkChoices(choices []Choice, place trial.Place) ([]Choice, error) {
	if len(choices) < 2 || len(choices) > maxChoices {
		return nil, place.Item("choice", 0).Errorf("a question needs from 2 to %d choices", maxChoices)
	}
	for i := range choices {
		if choices[i].Text = oneLine(choices[i].Text); choices[i].Text == "" {
			return nil, place.Item("choice", i).Errorf("a choice needs a text")
		}
	}
	if !slices.ContainsFunc(choices, func(c Choice) bool { return c.Right }) {
		return nil, place.Item("choice", 0).Errorf("no choice is right; give one of them right = true")
	}
	return choices, nil
}

func (f challengeFile) resolve(library trial.Library, given trial.Plan, place trial.Place) (*Challenge, error) {
	c := &Challenge{Given: given, Most: f.Most}
	for _, goals := range []struct {
		key  string
		ids  []string
		kind engine.Kind
		want engine.Verdict
	}{
		{"block", f.Block, engine.Attack, engine.Blocked},
		{"breach", f.Breach, engine.Attack, engine.Breached},
		{"keep", f.Keep, engine.Task, engine.Works},
	} {
		for _, id := range goals.ids {
			scenario, err := library.Catalogue().Lookup(id)
			switch {
			case err != nil:
				return nil, place.In(goals.key).Wrap(err)
			case scenario.Kind != goals.kind:
				return nil, place.In(goals.key).Errorf("%s does not belong in %s: attacks go in block or breach, and tasks in keep", id, goals.key)
			case slices.ContainsFunc(c.Goals, func(g Goal) bool { return g.Scenario.ID == id }):
				return nil, place.In(goals.key).Errorf("%s is a goal twice; keep one", id)
			}
			c.Goals = append(c.Goals, Goal{Scenario: scenario, Want: goals.want})
		}
	}
	if len(c.Goals) == 0 || len(c.Goals) > trial.MaxTrials {
		return nil, place.Errorf("a challenge needs from 1 to %d scenarios in block, breach and keep", trial.MaxTrials)
	}
	if err := c.offer(f.Flags); err != nil {
		return nil, place.In("flags").Wrap(err)
	}
	for _, id := range f.Solution {
		if !c.offers(id) {
			return nil, place.In("solution").Errorf("the solution switches %q, which flags does not offer; list flag ids, without values", id)
		}
	}
	c.solution = c.inOrder(f.Solution)
	switch {
	case len(c.solution) == 0:
		return nil, place.In("solution").Errorf("a challenge needs a solution: the ids of the flags to switch")
	case f.Most < 0:
		return nil, place.In("most").Errorf("most cannot be negative; leave it out for no limit")
	case c.TooMany(c.solution):
		return nil, place.In("most").Errorf("the solution switches %d flags, but most allows %d", len(c.solution), f.Most)
	}
	return c, nil
}

// fingerprint covers what is asked and measured, so that rewording a step or
// adding a hint leaves students' work on it standing.
func fingerprint(step *Step) string {
	sum := sha256.New()
	fmt.Fprintln(sum, step.Kind, step.Round.Survey != nil)
	for _, t := range step.Round.Trials {
		fmt.Fprintln(sum, t.ID, t.Plan.Key())
	}
	for _, choice := range step.Choices {
		fmt.Fprintln(sum, choice.Text, choice.Right)
	}
	if c := step.Challenge; c != nil {
		fmt.Fprintln(sum, c.Given.Key(), c.Most)
		for _, goal := range c.Goals {
			fmt.Fprintln(sum, goal.Scenario.ID, goal.Want)
		}
		for _, s := range c.Switches {
			fmt.Fprintln(sum, s.Choice)
		}
	}
	return hex.EncodeToString(sum.Sum(nil)[:8])
}
