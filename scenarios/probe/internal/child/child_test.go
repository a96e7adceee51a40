package child

import (
	"errors"
	"testing"
)

func TestNothingStartsAfterKillAll(t *testing.T) {
	Adopt()
	waiter := Command{Path: "/bin/sh", Args: []string{"sh", "-c", "read line"}}
	process, pipes, err := Start(waiter)
	if err != nil {
		t.Fatal(err)
	}
	defer pipes.Close()
	if err := KillAll(); err != nil {
		t.Fatal(err)
	}
	<-process.Done
	if process.ExitCode() != 137 {
		t.Errorf("the child ended with %d", process.ExitCode())
	}
	if _, _, err := Start(waiter); !errors.Is(err, errEnding) {
		t.Errorf("a late start gave %v", err)
	}
}
