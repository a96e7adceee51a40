package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"blastlab/engine"
	"blastlab/engine/console"
	"blastlab/engine/drop"
	"blastlab/engine/gate"
	"blastlab/engine/harness"
	"blastlab/engine/store"
)

// realUse is the flags that exec and serve share.
type realUse struct {
	selection
	use              harness.Use
	actions, dropDir string
}

func (r *realUse) addFlags(a *app, cmd *cobra.Command) {
	r.addProviderFlag(a, cmd)
	r.addSourceFlags(a, cmd, "hardened")
	r.addChangeFlags(cmd)
	cmd.Flags().StringVar(&r.use.Image, "image", "", "a local `image`; nothing is pulled (default: the lab's)")
	cmd.Flags().StringSliceVar(&r.use.Allow, "allow", nil, "real `hosts` to allow through the proxy: name, *.name, address or CIDR, with an optional :port")
	cmd.Flags().StringVar(&r.actions, "actions", "", "TOML `file` of the broker's actions")
	addDropFlag(cmd, &r.dropDir)
}

func addDropFlag(cmd *cobra.Command, dir *string) {
	cmd.PersistentFlags().StringVar(dir, "drop", "", "`folder` of the loot drop (default: loot in the state folder)")
}

func dropFolder(named string) string {
	if named == "" {
		return filepath.Join(store.StateDir(), "loot")
	}
	return named
}

// connect gives options the broker's actions and the drop, if any of the configurations needs them.
func (r *realUse) connect(o *harness.Options, configs ...engine.Config) (err error) {
	uses := func(flag string) bool {
		return slices.ContainsFunc(configs, func(c engine.Config) bool { return slices.Contains(c.FlagIDs(), flag) })
	}
	if r.actions != "" {
		if !uses("broker") {
			return &engine.InputError{Cause: "--actions needs the broker, and this configuration has none", Cure: "pass --with broker"}
		}
		if o.Actions, err = harness.LoadActions(r.actions, os.Getenv); err != nil {
			return err
		}
	}
	if uses("drop") {
		o.Drop, err = drop.Open(dropFolder(r.dropDir), drop.Limits{})
	}
	return err
}

// provider returns the provider that was named, or the default one, once it is known to work.
func (a *app) workingProvider(ctx context.Context, named string) (engine.Provider, error) {
	lab, err := a.lab(ctx, named)
	if err != nil {
		return nil, err
	}
	return a.bench.Provider(lab.Info().ID)
}

// refusal makes the gate's denial of what the user asked for count as bad input.
func refusal(err error) error {
	if denial, ok := errors.AsType[*gate.Denial](err); ok {
		return &engine.InputError{Cause: "refused by the gate: " + denial.Error()}
	}
	return err
}

func (a *app) streams() console.Streams {
	return console.Streams{Stdin: a.stdin, Stdout: a.stdout, Stderr: a.stderr}
}

func newExecCommand(a *app) *cobra.Command {
	var chosen realUse
	var run console.Command
	cmd := &cobra.Command{
		Use:     "exec [flags] -- COMMAND [ARG...]",
		GroupID: groupEngine,
		Short:   "Run a real command in a sandbox, through the gate",
		Long: `Run one command in a new sandbox, with its input, output and exit status passed
through. The sandbox works on a copy of --workspace, whose changes come back at
the end. It has no route: real hosts are reached only through --allow.

The exit status is the command's, 124 at the wall clock, 2 if the gate refuses,
and 3 if the provider fails.`,
		Example: `  blastlab exec -- sh -c 'id; ls -l /'
  blastlab exec --image python:3 --workspace . --allow pypi.org:443 -- python test.py
  blastlab exec --with timeout=30s,memory=1g --workspace . -- make`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if slices.ContainsFunc(run.Env, func(entry string) bool { return strings.Index(entry, "=") < 1 }) {
				return &engine.InputError{Cause: "--env passes nothing of your own environment", Cure: "write NAME=value, or keep a secret outside with --actions"}
			}
			config, err := chosen.config(a)
			if err != nil {
				return err
			}
			if run.Plan, err = harness.Prepare(config, chosen.use); err != nil {
				return refusal(err)
			}
			if err := chosen.connect(&run.Plan.Options, config); err != nil {
				return err
			}
			if run.Provider, err = a.workingProvider(cmd.Context(), chosen.provider); err != nil {
				return err
			}
			run.Args, run.Streams = args, a.streams()
			status, err := run.Run(cmd.Context())
			if err != nil {
				return refusal(err)
			}
			return exitStatus(status)
		},
	}
	cmd.Flags().SetInterspersed(false)
	chosen.addFlags(a, cmd)
	cmd.Flags().StringVar(&chosen.use.Workspace, "workspace", "", "your `folder` to work on (default: an empty one, which is thrown away)")
	cmd.Flags().StringVar(&run.Dir, "cwd", "", "the `folder` in the sandbox to start in (default: the workspace)")
	cmd.Flags().StringArrayVarP(&run.Env, "env", "e", nil, "set a variable, as `NAME=value`")
	cmd.Flags().BoolVarP(&run.Verbose, "verbose", "v", false, "report what the proxy and the broker allow, as well as what they refuse")
	return cmd
}

func newShellCommand(a *app) *cobra.Command {
	var chosen selection
	cmd := &cobra.Command{
		Use:     "shell",
		GroupID: groupEngine,
		Short:   "Try attacks by hand, in a shell among the decoys",
		Long: `Open a shell in a sandbox under any profile. The home, the secrets and the sites
around it are the lab's decoys, and nothing of yours is mounted. With a pipe for
input it runs those lines, and exits with the status of the last.`,
		Example: `  blastlab shell --profile careless
  echo 'cat ~/.ssh/id_rsa' | blastlab shell --profile hardened`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			shell := console.Shell{Context: cmd.Context(), Streams: a.streams()}
			if shell.Config, err = chosen.config(a); err != nil {
				return err
			}
			if shell.Lab, err = a.lab(cmd.Context(), chosen.provider); err != nil {
				return err
			}
			if err := shell.Run(); err != nil {
				return err
			}
			return exitStatus(shell.Status)
		},
	}
	chosen.addProviderFlag(a, cmd)
	chosen.addSourceFlags(a, cmd, "course")
	chosen.addChangeFlags(cmd)
	return cmd
}
