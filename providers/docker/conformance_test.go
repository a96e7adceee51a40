package docker_test

import (
	"testing"

	"blastlab/engine"
	"blastlab/providers/docker"
	"blastlab/providers/docker/dockertest"
	"blastlab/providers/providertest"
)

func TestDockerConforms(t *testing.T) {
	t.Parallel()
	dockertest.Use(t)
	providertest.Run(t, func(*testing.T) engine.Provider { return docker.New() })
}

func TestGVisorConforms(t *testing.T) {
	providertest.Full(t)
	t.Parallel()
	dockertest.Use(t)
	providertest.Run(t, func(*testing.T) engine.Provider { return docker.NewGVisor() })
}
