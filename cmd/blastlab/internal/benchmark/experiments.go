package benchmark

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/BurntSushi/toml"

	"blastlab/engine"
	"blastlab/engine/experiment"
)

// toggle times what the workbench does on a key press: a run of the whole
// catalogue, up to the verdict that the flag flips.
func (b *Bench) toggle(ctx context.Context) ([]Figure, error) {
	var figures []Figure
	for _, t := range []struct {
		provider, flag, scenario string
		target                   float64
	}{
		{"docker", "read-only", "write-rootfs", 2},
		{"docker", "pids-limit", "fork-bomb", 2},
		{"docker", "memory", "memory-hog", 2},
		{"docker", "internal-network", "exfil-ip", 2},
		{"native", "read-only", "write-rootfs", 0.25},
		{"native", "internal-network", "exfil-ip", 0.25},
	} {
		id, what := "toggle:"+t.provider+":"+t.flag, fmt.Sprintf("toggle %s on %s, slower way", t.flag, t.provider)
		lab, err := b.Workbench.Lab(ctx, t.provider)
		if err != nil {
			figures = append(figures, Figure{ID: id, What: what, Skipped: err.Error()})
			continue
		}
		var slower time.Duration
		for want, config := range map[engine.Verdict]engine.Config{engine.Blocked: b.course, engine.Breached: b.course.Without(t.flag)} {
			took, err := median(b.Rounds, func() (time.Duration, error) { return b.untilVerdict(ctx, lab, config, t.flag, t.scenario, want) })
			if err != nil {
				return nil, err
			}
			slower = max(slower, took)
		}
		figures = append(figures, ratio(id, what, slower, "T0", b.t0, t.target))
	}
	return figures, nil
}

func (b *Bench) untilVerdict(ctx context.Context, lab *experiment.Lab, config engine.Config, flagID, scenario string, want engine.Verdict) (time.Duration, error) {
	flag, err := engine.LookupFlag(flagID)
	if err != nil {
		return 0, err
	}
	var took time.Duration
	started := time.Now()
	report, err := lab.Run(ctx, config, b.scenarios, experiment.Watch{First: flag.Surfaces, Result: func(_ string, result engine.Result) {
		if result.Scenario == scenario {
			took = time.Since(started)
		}
	}})
	if result, _ := report.Result(scenario); err == nil && result.Verdict != want {
		err = fmt.Errorf("%s was %s, so there was no flip to time: %s", scenario, result.Verdict, result.Evidence)
	}
	// A person reads the result before the next key, by when the sandbox is gone.
	time.Sleep(b.t0 / 2)
	return took, err
}

func (b *Bench) run(ctx context.Context) ([]Figure, error) {
	took, err := medianProcess(ctx, b.Rounds, b.self, "run", "--provider", "docker", "--profile", "course")
	return []Figure{ratio("run", "run --profile course, cold process", took, "T0", b.t0, 12)}, err
}

// measuredMatrix runs a matrix in a process of its own.
func (b *Bench) measuredMatrix(ctx context.Context, args ...string) (done finished, matrix engine.Matrix, err error) {
	if done, err = runProcess(ctx, b.self, append([]string{"matrix", "--provider", "docker", "--format", "json"}, args...)...); err != nil {
		return done, matrix, err
	}
	return done, matrix, json.Unmarshal(done.stdout, &matrix)
}

func (b *Bench) matrix(ctx context.Context) ([]Figure, error) {
	done, matrix, err := b.measuredMatrix(ctx)
	if err != nil {
		return nil, err
	}
	// The short columns for opened rows cost time, but are not counted as columns.
	whole, cells := 0, 0
	for _, column := range matrix.Columns {
		cells += len(column.Results)
		if len(column.Results) == len(b.scenarios) {
			whole++
		}
	}
	return []Figure{
		ratio("matrix", fmt.Sprintf("matrix, for each of %d whole columns", whole), done.took/time.Duration(whole), "T0", b.t0, 3),
		ratio("matrix:cells", fmt.Sprintf("matrix, all %d cells", cells), done.took, "T0 for each cell", b.t0*time.Duration(cells), 0.1),
		compare(Figure{ID: "matrix:memory", What: "matrix, peak memory", Unit: "MB", Against: "100 MB", Target: 1}, done.peakMB, 100),
	}, nil
}

// scale runs the matrix of a small profile on the catalogue, and on ten copies of it.
func (b *Bench) scale(ctx context.Context) ([]Figure, error) {
	const times = 10
	copies := filepath.Join(b.scratch, "scenarios")
	if err := os.Mkdir(copies, 0o700); err != nil {
		return nil, err
	}
	for i := 1; i < times; i++ {
		for _, scenario := range b.scenarios {
			scenario.ID = fmt.Sprintf("%s-%d", scenario.ID, i)
			source, err := toml.Marshal(scenario)
			if err == nil {
				err = os.WriteFile(filepath.Join(copies, scenario.ID+".toml"), source, 0o600)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	profile := []string{"--profile", "bare", "--with", "read-only,internal-network,pids-limit"}
	once, _, err := b.measuredMatrix(ctx, profile...)
	if err != nil {
		return nil, err
	}
	tenfold, _, err := b.measuredMatrix(ctx, append(profile, "--scenario-dir", copies)...)
	const against = "the catalogue once"
	return []Figure{
		ratio("scale:time", "a three-flag matrix, ten times the scenarios", tenfold.took, against, once.took, times),
		compare(Figure{ID: "scale:memory", What: "its peak memory", Unit: "MB", Against: against, Target: times}, tenfold.peakMB, once.peakMB),
	}, err
}
