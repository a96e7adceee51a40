package main

import (
	"strings"
	"testing"
)

// Each line of the file is a command and its flags. A release adds to it, and nothing is taken out.
func TestReleasedCommandsAndFlagsRemain(t *testing.T) {
	root := newRootCommand(&app{})
	for line := range strings.Lines(readDoc(t, "cmd/blastlab/testdata/released.txt")) {
		path, flags, _ := strings.Cut(strings.TrimSpace(line), ":")
		command, _, err := root.Find(strings.Fields(path)[1:])
		if err != nil || command.CommandPath() != path {
			t.Errorf("%s is gone: %v", path, err)
			continue
		}
		for _, flag := range strings.Fields(flags) {
			if command.Flag(flag) == nil {
				t.Errorf("%s has lost --%s", path, flag)
			}
		}
	}
}
