package main

import (
	"github.com/spf13/cobra"

	"blastlab/cmd/blastlab/internal/benchmark"
	"blastlab/engine"
	"blastlab/engine/console"
	"blastlab/engine/report"
)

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
			reverted, err := console.RevertInterrupted(cmd.Context())
			for _, folder := range reverted {
				a.notef("reverted an interrupted copy back to %s", folder)
			}
			if err != nil {
				a.notef("%v", err)
			}
			removed, err := a.machine().Clean(cmd.Context(), named...)
			if removed = append(removed, benchmark.Clean()...); err != nil && len(removed) == 0 {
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
