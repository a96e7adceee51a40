package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"blastlab/engine"
)

// variables is a repeatable NAME=VALUE flag whose values may hold commas and quotes.
type variables map[string]string

func (v *variables) String() string { return "" }
func (v *variables) Type() string   { return "NAME=VALUE" }

func (v *variables) Set(pair string) error {
	name, value, ok := strings.Cut(pair, "=")
	if !ok || name == "" {
		return errors.New("write NAME=VALUE")
	}
	if *v == nil {
		*v = variables{}
	}
	(*v)[name] = value
	return nil
}

// addCheck makes a command check its usage before it runs, after the checks that it has already.
func addCheck(cmd *cobra.Command, check func(args []string) error) {
	earlier := cmd.PreRunE
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		if earlier != nil {
			if err := earlier(cmd, args); err != nil {
				return err
			}
		}
		return check(args)
	}
}

// oneOfFlags refuses flags that are given together, as bad usage.
func oneOfFlags(cmd *cobra.Command, first, second string) {
	addCheck(cmd, func([]string) error {
		if cmd.Flags().Changed(first) && cmd.Flags().Changed(second) {
			return &engine.InputError{Cause: "--" + first + " and --" + second + " cannot be given together", Cure: "leave one out"}
		}
		return nil
	})
}

func complete(cmd *cobra.Command, flag string, values func() []string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		return values(), cobra.ShellCompDirectiveNoFileComp
	})
}

func idsOf[T any](items []T, id func(T) string) []string {
	ids := make([]string, len(items))
	for i, item := range items {
		ids[i] = id(item)
	}
	return ids
}

func addASCIIFlag(cmd *cobra.Command, ascii *bool) {
	cmd.Flags().BoolVar(ascii, "ascii", false, "use only ASCII characters")
}
