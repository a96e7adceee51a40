package benchmark

import (
	"context"
	"strings"
	"time"

	"blastlab/engine/lifecycle/drill"
)

func (b *Bench) lifecycle(ctx context.Context) ([]Figure, error) {
	var subject drill.Subject
	var err error
	if subject.Provider, err = b.Workbench.Provider("docker"); err != nil {
		return nil, err
	}
	if subject.Config, err = b.Workbench.Profile("hardened"); err != nil {
		return nil, err
	}
	first, err := subject.Latency(ctx, b.Rounds)
	if err != nil {
		return nil, err
	}
	overAPI, err := subject.APILatency(ctx, 4*b.Rounds)
	if err != nil {
		return nil, err
	}
	dockerExec, err := b.measureDockerExec(ctx)
	return []Figure{
		ratio("warm", "a warm sandbox's first command", first.Warm.Median(), "T0", b.t0, 0.1),
		ratio("api", "a command over the API", overAPI.Median(), "docker exec", dockerExec, 0.25),
	}, err
}

func (b *Bench) measureDockerExec(ctx context.Context) (time.Duration, error) {
	// It removes itself after a minute if this process is killed.
	started, err := runProcess(ctx, "docker", "run", "--detach", "--rm", "--network", "none", "--label", "blastlab", b.image, "sleep", "60")
	if err != nil {
		return 0, err
	}
	container := strings.TrimSpace(string(started.stdout))
	defer func() { _, _ = runProcess(context.WithoutCancel(ctx), "docker", "rm", "--force", container) }()
	return medianProcess(ctx, 4*b.Rounds, "docker", "exec", container, "true")
}
