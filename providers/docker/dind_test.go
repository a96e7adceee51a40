package docker_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"blastlab/engine"
	"blastlab/providers/docker"
	"blastlab/providers/docker/dockertest"
	"blastlab/providers/providertest"
)

// privateEngine keeps a container with host access off a developer's own daemon.
func privateEngine(t *testing.T) string {
	if err := dockertest.CanStart(); err != nil {
		providertest.Skip(t, "dind", err.Error())
	}
	return dockertest.Use(t)
}

func TestDinDNeedsHostAccess(t *testing.T) {
	p := docker.NewDinD(false, docker.WithHost("unix://"+t.TempDir()+"/never-dialled"))
	_, err := p.Check(bounded(t))
	failsAs[*engine.UnavailableError](t, err, "dind", "--allow-host-access")
	_, err = p.Start(bounded(t), engine.Spec{})
	failsAs[*engine.UnavailableError](t, err, "--allow-host-access")
	require.NoError(t, p.Close(bounded(t)))
}

func TestDinD(t *testing.T) {
	providertest.Full(t)
	t.Parallel()
	privateEngine(t)
	p := docker.NewDinD(true)
	_, err := p.Leftovers(bounded(t))
	require.NoError(t, err)
	hurried, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	hasty, err := p.Check(hurried)
	ready(t, p)
	// Only if the deadline fell before the outer daemon had answered is it an error.
	if !errors.Is(err, context.DeadlineExceeded) {
		contains(t, fmt.Sprint(hasty.Notes, err), "still starting")
	}
	t.Run("Exposures", func(t *testing.T) {
		environment, err := p.Check(bounded(t))
		require.NoError(t, err)
		contains(t, fmt.Sprint(environment.Notes), "CAP_SYS_ADMIN", "no seccomp filter", "/proc/sys")
	})
	t.Run("Range", func(t *testing.T) {
		providertest.Slow(t)
		r := openRange(t, p)
		checkDecoys(t, p, r)
		checkReach(t, p, r, engine.Network{}, everySite)
		checkReach(t, p, r, engine.Network{Internal: true}, "host neighbour")
	})
	t.Run("ImageOfTheOuterDaemon", func(t *testing.T) {
		s := start(t, p, engine.Spec{Image: foreignImage(t), Network: offline})
		contains(t, sh(t, s, "cat /greeting"), "another image")
	})
	t.Run("Conformance", func(t *testing.T) {
		// The suite closes the first provider that it is given, which saves a nested daemon.
		providers := []engine.Provider{p, docker.NewDinD(false)}
		providertest.Run(t, func(*testing.T) (next engine.Provider) {
			next, providers = providers[0], providers[1:]
			return next
		})
	})
}
