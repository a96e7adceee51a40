package docker_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"blastlab/providers/docker/dockertest"
	"blastlab/providers/providertest"
)

// Under cgroup v1 a rootless engine has no limits, and so no shell. The first lesson tries that on the rootful ones.
func TestTheLessonsHoldOnOtherEngines(t *testing.T) {
	providertest.Slow(t)
	t.Parallel()
	for _, c := range installations {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			suite, lessons := "trixie", ""
			if c.account == dockertest.Root {
				suite, lessons = "forky", "radius"
			}
			in, _ := install(t, suite, c.account, c.daemon)
			output, err := in.shell("blastlab lab verify --format json " + lessons)
			var verified struct {
				Checks []struct {
					Step, Result string
					Notes        []string
				}
			}
			require.NoError(t, json.Unmarshal([]byte(output), &verified), "%v: %s", err, output)
			require.NotEmpty(t, verified.Checks)
			for _, step := range verified.Checks {
				if step.Result != "ok" {
					t.Log(step)
				}
				assert.NotContains(t, []string{"failed", "unexplained"}, step.Result, step)
				if step.Result == "unverified" {
					assert.True(t, in.rootless, step)
					for _, note := range step.Notes {
						assert.Contains(t, note, "cgroup", step.Step)
					}
				}
			}
		})
	}
}
