package report

import (
	"fmt"
	"slices"

	"blastlab/engine"
	"blastlab/engine/report/internal/page"
	"blastlab/engine/text"
)

// Acceptance holds the risks that a reviewer has decided to live with.
type Acceptance struct {
	// Allow lists attacks that may breach or go unmeasured.
	Allow []string
	// Baseline is an earlier report. An attack is accepted if it is no worse
	// than there: a breach covers anything, and not-measured covers only itself.
	Baseline *engine.Report
}

// Judgement is the outcome of a CI gate. Its lists hold scenario ids.
type Judgement struct {
	Report engine.Report `json:"-"`
	Passed bool          `json:"passed"`
	// Failed holds the attacks that breached, were not measured or met an
	// error, and are not accepted. An error is never accepted.
	Failed   []string `json:"failed"`
	Accepted []string `json:"accepted"`
	// Findings are the settings that ask for host access. Any one fails the gate.
	Findings []engine.Setting `json:"findings"`
	// Broken holds the tasks that do not work. They do not fail the gate.
	Broken []string `json:"broken"`
	// Improved holds the accepted attacks that are now blocked.
	Improved []string `json:"improved"`
}

// Check judges a report.
func Check(r engine.Report, a Acceptance) Judgement {
	j := Judgement{Report: r, Failed: []string{}, Accepted: []string{}, Findings: []engine.Setting{}, Broken: []string{}, Improved: []string{}}
	for _, result := range r.Results {
		id := result.Scenario
		switch {
		case result.Verdict == engine.Error:
			j.Failed = append(j.Failed, id)
		case result.Verdict == engine.Broken:
			j.Broken = append(j.Broken, id)
		case result.Kind == engine.Task:
		case result.Verdict == engine.Blocked:
			if a.accepts(id, engine.NotMeasured) {
				j.Improved = append(j.Improved, id)
			}
		case a.accepts(id, result.Verdict):
			j.Accepted = append(j.Accepted, id)
		default:
			j.Failed = append(j.Failed, id)
		}
	}
	for _, setting := range r.Settings {
		if setting.Finding {
			j.Findings = append(j.Findings, setting)
		}
	}
	j.Passed = len(j.Failed)+len(j.Findings) == 0
	return j
}

func (a Acceptance) accepts(id string, now engine.Verdict) bool {
	if slices.Contains(a.Allow, id) {
		return true
	}
	if a.Baseline == nil {
		return false
	}
	before, _ := a.Baseline.Result(id)
	return before.Verdict == engine.Breached || before.Verdict == now
}

// Summary says in one sentence why the gate passed or failed.
func (j Judgement) Summary() string {
	var parts []string
	add := func(n int, noun, rest string) {
		if n > 0 {
			parts = append(parts, count(n, noun)+rest)
		}
	}
	failed := engine.Report{Results: resultsOf(j.Report, j.Failed)}
	outcome := "Check failed: "
	if j.Passed {
		outcome, parts = "Check passed: ", []string{count(j.Report.Count(engine.Blocked), "attack") + " blocked"}
	}
	add(failed.Count(engine.Breached), "attack", " breached")
	add(failed.Count(engine.NotMeasured), "attack", " not measured")
	add(failed.Count(engine.Error), "error", " in the lab")
	add(len(j.Findings), "setting", " asking for host access")
	add(len(j.Accepted), "risk", " accepted")
	add(len(j.Broken), "task", " broken")
	return outcome + text.List(parts, "and") + "."
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

func resultsOf(r engine.Report, ids []string) []engine.Result {
	return slices.DeleteFunc(slices.Clone(r.Results), func(result engine.Result) bool { return !slices.Contains(ids, result.Scenario) })
}

// checkPage leads with what fails. A document also gets the whole run.
func checkPage(j Judgement, whole bool) page.Page {
	r := j.Report
	p := page.Page{Title: "Check of " + title(r), Lead: []string{j.Summary()}}
	p.Add(resultsSection("Fails the check", resultsOf(r, j.Failed)))
	p.Add(settingsSection("Host access, which fails the check", j.Findings))
	p.Add(resultsSection("Accepted", resultsOf(r, j.Accepted)))
	p.Add(resultsSection("Broken tasks, which do not fail the check", resultsOf(r, j.Broken)))
	p.Add(resultsSection("Now blocked, so no longer in need of accepting", resultsOf(r, j.Improved)))
	if whole {
		p.Add(resultsSection("All results", r.Results))
	}
	addContext(&p, r)
	return p
}
