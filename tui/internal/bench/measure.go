package bench

import (
	"context"
	"maps"
	"time"

	"blastlab/engine"
	"blastlab/engine/experiment"
	"blastlab/tui/internal/ui"
)

// measurement is one run of the chosen configuration, finished or not.
type measurement struct {
	// results holds only what this run has measured.
	results map[string]engine.Result
	// before holds the verdict last seen for each scenario under an earlier
	// configuration. It orders the rows and marks changes, and is never shown as current.
	before map[string]engine.Verdict

	done   bool
	report engine.Report
	took   time.Duration
	err    error
}

// next returns an empty measurement that remembers this one's verdicts.
func (m measurement) next() measurement {
	before := map[string]engine.Verdict{}
	maps.Copy(before, m.before)
	for id, result := range m.results {
		before[id] = result.Verdict
	}
	return measurement{results: map[string]engine.Result{}, before: before}
}

func (m *measurement) finish(report engine.Report, took time.Duration, err error) {
	m.err = err
	if err != nil {
		return
	}
	m.done = true
	m.report = report
	m.took = took
	for _, result := range report.Results {
		m.results[result.Scenario] = result
	}
}

// measure abandons the run in progress and starts one for the configuration as it is
// now. Out of view, that waits: it would only slow down the screen in front.
func (s *Screen) measure(first []engine.Surface) {
	d := s.shared
	s.run, s.command = s.run.next(), commandLine{}
	if !s.onList {
		s.list.followTop()
	}
	if s.due = !s.inFront; s.due || d.Provider == "" {
		s.job.Cancel()
		return
	}
	provider := d.Provider
	config := d.Config
	catalogue := d.Catalogue
	d.Start(&s.job, func(ctx context.Context, post ui.Post) {
		began := time.Now()
		var report engine.Report
		lab, err := d.Backend.Lab(ctx, provider)
		if err == nil {
			report, err = lab.Run(ctx, config, catalogue, experiment.Watch{
				First:  first,
				Result: func(_ string, r engine.Result) { post(func() { s.run.results[r.Scenario] = r }) },
			})
		}
		took := time.Since(began)
		post(func() { s.run.finish(report, took, err) })
	})
}

// measured returns the results so far, in the catalogue's order.
func (s *Screen) measured() []engine.Result {
	var results []engine.Result
	for _, scenario := range s.shared.Catalogue {
		if result, have := s.run.results[scenario.ID]; have {
			results = append(results, result)
		}
	}
	return results
}
