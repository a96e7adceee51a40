package main

import (
	"fmt"

	"github.com/spf13/cobra"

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
		e := status.Environment
		if status.Available && !status.Cloud {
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
