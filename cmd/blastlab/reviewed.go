package main

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"blastlab/engine"
	"blastlab/engine/text"
)

// addVariableFlag lets the user stand in for the environment, which an import never reads.
// Calling it twice for one command is harmless.
func (s *selection) addVariableFlag(cmd *cobra.Command) {
	cmd.Flags().Var((*variables)(&s.reading.Variables), "var", "a `NAME=VALUE` that the file uses; the environment is never read")
}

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

// spareInput refuses an --output that is an input, by whatever name or link.
func (a *app) spareInput(output string, inputs ...string) error {
	target, err := os.Stat(output)
	if err != nil || !target.Mode().IsRegular() {
		return nil
	}
	for _, input := range inputs {
		var info fs.FileInfo
		if stdin, ok := a.stdin.(*os.File); ok && input == "-" {
			info, _ = stdin.Stat()
		} else {
			info, _ = os.Stat(input)
		}
		if os.SameFile(info, target) {
			return &engine.InputError{Cause: "--output " + output + " would overwrite the input", Cure: "name another file"}
		}
	}
	return nil
}

// writeText writes a configuration: as it is to a file or a pipe, and with its
// control characters made visible on a terminal.
func writeText(w io.Writer, s string) error {
	if terminalWidth(w) > 0 {
		s = text.Block(s)
	}
	_, err := io.WriteString(w, s)
	return err
}
