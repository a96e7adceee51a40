package main

import (
	"github.com/spf13/cobra"

	"blastlab/engine"
	"blastlab/engine/console"
)

func addWorkspaceFlag(a *app, cmd *cobra.Command) *console.Workspace {
	workspace := &console.Workspace{Streams: a.streams()}
	cmd.PersistentFlags().StringVar(&workspace.Dir, "workspace", ".", "the `folder` that exec worked on")
	return workspace
}

func newUndoCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "undo",
		GroupID: groupEngine,
		Short:   "Put a folder back as it was before the last exec",
		Long: `Put back the files, branches, stashes and index that the last exec changed. What
you have edited since is left alone. Nothing is lost: ` + "`blastlab held`" + ` lists what
the undo took away. Run it again to go one exec further back.`,
		Example: `  blastlab undo
  blastlab undo --workspace ~/src/app`,
		Args: cobra.NoArgs,
	}
	workspace := addWorkspaceFlag(a, cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return workspace.Undo(cmd.Context()) }
	return cmd
}

func newHeldCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "held",
		GroupID: groupEngine,
		Short:   "Review the changes that exec held back",
		Long: `List the changes that are kept outside your folder: files that your tools obey,
git's hooks and config, what could not be written, and what an undo took away.
A path is from the top of the workspace, and a folder stands for all in it.`,
		Example: `  blastlab held
  blastlab held show .vscode/tasks.json | diff .vscode/tasks.json -
  blastlab held accept .vscode/tasks.json`,
		Args: cobra.NoArgs,
	}
	workspace := addWorkspaceFlag(a, cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return workspace.ListHeld(cmd.Context()) }

	var choice console.Choice
	var all, expired bool
	choose := func(paths []string) error {
		choice.Paths = paths
		if all == (len(paths) > 0) {
			return &engine.InputError{Cause: "it is not clear which changes are meant", Cure: "name paths, or pass --all for those of one run"}
		}
		return nil
	}
	show := &cobra.Command{
		Use: "show PATH", Short: "Print the held version of a file", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			choice.Paths = paths
			return workspace.ShowHeld(cmd.Context(), choice)
		},
	}
	accept := &cobra.Command{
		Use: "accept [PATH...]", Short: "Make held changes in your folder; undo takes them back",
		RunE: func(cmd *cobra.Command, paths []string) error {
			if err := choose(paths); err != nil {
				return err
			}
			return workspace.Accept(cmd.Context(), choice)
		},
	}
	discard := &cobra.Command{
		Use: "discard [PATH...]", Short: "Delete held changes for good",
		RunE: func(cmd *cobra.Command, paths []string) error {
			if expired && !all && len(paths) == 0 {
				console.DiscardExpired(a.streams())
				return nil
			}
			if err := choose(paths); err != nil {
				return err
			}
			return workspace.Discard(cmd.Context(), choice)
		},
	}
	accept.Flags().BoolVar(&choice.Force, "force", false, "also take git's own files and unchecked links, and replace what has changed since")
	discard.Flags().BoolVar(&expired, "expired", false, "delete the saved files of every workspace that are past the limits on age and size")
	for _, sub := range []*cobra.Command{show, accept, discard} {
		sub.Flags().IntVar(&choice.Run, "run", 0, "the run's `number` in the list (default: the newest that matches)")
		if sub != show {
			sub.Flags().BoolVar(&all, "all", false, "every change of one run")
		}
		cmd.AddCommand(sub)
	}
	return cmd
}
