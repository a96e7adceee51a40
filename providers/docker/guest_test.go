package docker_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"blastlab/engine"
	"blastlab/providers/docker/dockertest"
	"blastlab/providers/providertest"
)

func TestEnginesUnderSystemdWithCgroupV2AndSwap(t *testing.T) {
	providertest.Slow(t)
	guest := dockertest.StartGuest(t, func(folder string) { buildBlastlab(t, folder) })
	for _, c := range []struct {
		name, provider string
		account        dockertest.Account
		start          string
	}{
		{"rootless podman", "podman", dockertest.User, "true"},
		{"podman", "podman", dockertest.Root, "true"},
		{"docker", "docker", dockertest.Root, "systemctl start docker"},
		{"rootless docker", "docker", dockertest.User, useRootlessDocker + " && " + inBackground(startRootlessDocker)},
	} {
		t.Run(c.name, func(t *testing.T) {
			in := installation{provider: c.provider, rootless: c.account == dockertest.User}
			in.shell = func(script string) (string, error) { return guest.Run(c.account, script) }
			in.must(t, c.start)
			// The caps are small because the guest is emulated.
			const arguments = "--profile course --with memory=48m,pids-limit=40,cpus=0.3 --scenario fork-bomb,memory-hog,cpu-hog,exfil-ip"
			report := in.expectVerdicts(t, arguments+" --provider "+c.provider, limitAttacks+" exfil-ip", engine.Blocked)
			assert.Equal(t, "2", report.Environment.Cgroup)
			assert.Positive(t, report.Environment.Swap)
		})
	}
}
