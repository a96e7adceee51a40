package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"blastlab/engine/report"
)

func newCheckCommand(a *app) *cobra.Command {
	var chosen selection
	var out output
	var allow []string
	var baseline string
	cmd := &cobra.Command{
		Use:     "check FILE",
		GroupID: groupReview,
		Short:   "Measure a configuration, and fail if an attack gets through",
		Long: `Measure a docker run line, compose file, devcontainer.json, docker inspect
output or profile (- for stdin), as a gate for CI.

It exits 1 if an attack breaches or is not measured, unless --allow or the
--baseline accepts it, or if the file asks for host access that was withheld.
A broken task is reported, and does not fail the check.`,
		Example: `  blastlab check compose.yaml --service agent --allow see-host-kernel
  blastlab check run.sh --format json --output baseline.json
  blastlab check run.sh --baseline baseline.json --format sarif --output blastlab.sarif`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			chosen.file = args[0]
			accepted, err := a.acceptance(allow, baseline)
			// Only a JSON report can take a baseline's place.
			if err == nil && out.format != report.JSON {
				err = a.spareInput(out.file, baseline)
			}
			if err != nil {
				return err
			}
			p, err := chosen.plan(cmd.Context(), a, &out)
			if err != nil {
				return err
			}
			watch, done := a.progress(fmt.Sprintf("checking %s on %s", p.config.Name, p.lab.Info().ID))
			result, err := p.lab.Run(cmd.Context(), p.config, p.scenarios, watch)
			done()
			if err != nil {
				return err
			}
			result.Source = cmp.Or(result.Source, chosen.file)
			judgement := report.Check(result, accepted)
			if err := out.write(a, func(w io.Writer, o report.Options) error { return report.WriteCheck(w, out.format, judgement, o) }); err != nil {
				return err
			}
			if out.format != report.Table || out.file != "" {
				a.notef("%s", judgement.Summary())
			}
			if err := a.statusOf(result); err != nil || judgement.Passed {
				return err
			}
			return exitStatus(exitCheckFailed)
		},
	}
	cmd.Flags().StringSliceVar(&allow, "allow", nil, "`ids` of attacks that may breach or go unmeasured")
	cmd.Flags().StringVar(&baseline, "baseline", "", "a saved JSON report, whose risks are accepted (`file`)")
	chosen.addProviderFlag(a, cmd)
	chosen.addReadingFlags(cmd)
	chosen.addChangeFlags(cmd)
	chosen.addScenarioFlag(a, cmd)
	out.addFlags(cmd)
	return cmd
}

// acceptance checks --allow and reads --baseline.
func (a *app) acceptance(allow []string, baseline string) (accepted report.Acceptance, err error) {
	bench, err := a.workbench()
	if err != nil {
		return accepted, err
	}
	for _, id := range allow {
		scenario, err := bench.Catalogue().Lookup(strings.TrimSpace(id))
		if err != nil {
			return accepted, err
		}
		accepted.Allow = append(accepted.Allow, scenario.ID)
	}
	if baseline == "" {
		return accepted, nil
	}
	name, source, err := a.readInput(baseline)
	if err != nil {
		return accepted, err
	}
	saved, err := report.ReadRun(name, source)
	accepted.Baseline = &saved
	return accepted, err
}
