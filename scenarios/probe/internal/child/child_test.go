package child

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestNothingStartsAfterKillAll(t *testing.T) {
	Adopt()
	waiter := Command{Path: "/bin/sh", Args: []string{"sh", "-c", "read line"}}
	process, pipes, err := Start(waiter)
	require.NoError(t, err)
	defer pipes.Close()
	require.NoError(t, KillAll())
	<-process.Done
	if process.ExitCode() != 137 {
		t.Errorf("the child ended with %d", process.ExitCode())
	}
	if _, _, err := Start(waiter); !errors.Is(err, errEnding) {
		t.Errorf("a late start gave %v", err)
	}
}
