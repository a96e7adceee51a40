package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"blastlab/engine"
	"blastlab/engine/experiment"
	"blastlab/engine/report"
	"blastlab/engine/store"
)

func newDoctorCommand(a *app) *cobra.Command {
	var chosen selection
	var out output
	cmd := &cobra.Command{
		Use:     "doctor",
		GroupID: groupMachine,
		Short:   "Say what works on this machine, and how to get the rest",
		Long: `Check every provider, then try the default one for real: start a sandbox with
no protection and see that each attack gets through, as a control must.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, filesErr := a.workbench()
			diagnosis, err := a.machine().Diagnose(cmd.Context(), chosen.provider)
			if err != nil {
				return err
			}
			if filesErr != nil {
				diagnosis.Problems = append(diagnosis.Problems, filesErr.Error())
			}
			return writeListing(a, &out, diagnosis, diagnosisRows(diagnosis))
		},
	}
	chosen.addProviderFlag(a, cmd)
	out.addFlags(cmd, report.Table, report.JSON)
	return cmd
}

func diagnosisRows(d experiment.Diagnosis) [][]string {
	var rows [][]string
	for _, status := range d.Providers {
		description := describeStatus(status)
		if e := status.Environment; status.Available && !status.Cloud {
			description += " " + e.String() + "."
		}
		rows = append(rows, []string{status.ID, description})
		for _, note := range status.Environment.Notes {
			rows = append(rows, []string{"", note})
		}
	}
	rows = append(rows, []string{"", ""}, []string{"default", d.Default + ": " + d.Why},
		[]string{"self-test", fmt.Sprintf("%d of %d scenarios can be measured on %s", d.Measurable, d.Measurable+len(d.Unmeasurable), d.Tried)})
	for _, result := range d.Unmeasurable {
		rows = append(rows, []string{"", result.Scenario + ": " + result.Reason})
	}
	rows = append(rows, []string{"config", store.ConfigDir()}, []string{"state", store.StateDir()})
	for _, problem := range d.Problems {
		rows = append(rows, []string{"problem", problem})
	}
	return rows
}

func coldStart(ctx context.Context, a *app, providerID string) (time.Duration, error) {
	lab, err := a.machine().Lab(ctx, providerID)
	if err != nil {
		return 0, err
	}
	return lab.ColdStart(ctx)
}

type cleaned struct {
	Format  int               `json:"format"`
	Removed []engine.Leftover `json:"removed"`
}

func newCleanCommand(a *app) *cobra.Command {
	var named []string
	var out output
	cmd := &cobra.Command{
		Use:     "clean",
		GroupID: groupMachine,
		Short:   "Remove what dead runs left behind, and the cached lab image",
		Long: `Remove the containers, networks, volumes, cgroups and folders of runs that have
died, and cached images. Runs that are still going are left alone, and so are
your profiles, progress and other stored files.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			removed, err := a.machine().Clean(cmd.Context(), named...)
			if err != nil && len(removed) == 0 {
				return err
			}
			rows := [][]string{{"nothing to remove"}}
			if len(removed) > 0 {
				rows = [][]string{{"PROVIDER", "KIND", "REMOVED"}}
			}
			for _, leftover := range removed {
				rows = append(rows, []string{leftover.Provider, leftover.Kind, leftover.ID})
			}
			if err := writeListing(a, &out, cleaned{engine.Format, removed}, rows); err != nil {
				return err
			}
			return err
		},
	}
	cmd.Flags().StringSliceVar(&named, "provider", nil, "provider `ids` (default: all that are available, but for cloud ones)")
	out.addFlags(cmd, report.Table, report.JSON)
	return cmd
}
