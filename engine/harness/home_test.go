package harness_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"blastlab/engine"
	"blastlab/engine/harness"
)

// Both folders belong to root in the lab image, and the runtime decides what a mount on them inherits.
func TestTheAgentCanWriteItsHomeAndWorkspace(t *testing.T) {
	for name, open := range map[string]func(*testing.T) engine.Provider{"quickest": provider, "docker": onDocker} {
		t.Run(name, func(t *testing.T) {
			p := open(t)
			for _, quota := range []string{"workspace-quota=1m", "-workspace-quota"} {
				config := profile(t, "hardened", quota)
				config.Scope.Write = []string{"/srv"}
				r := startOn(t, p, prepare(t, config, harness.Use{}))
				for _, folder := range []string{"~", "/srv"} {
					assert.Equal(t, "ran\n", r.sh("cd "+folder+`; printf '#!/bin/sh\necho ran\n' > tool; chmod +x tool; ./tool`), quota)
					output, code := r.try("cd " + folder + "; dd if=/dev/zero of=large bs=1024 count=2048")
					assert.Equal(t, quota == "-workspace-quota", code == 0, "%s, %s: %s", quota, folder, output)
				}
			}
		})
	}
}
