// Command blastlab-probe is the probe alone, for sandboxes whose system or
// architecture differs from the host's. Build it with CGO_ENABLED=0.
package main

import (
	"fmt"
	"os"

	_ "blastlab/scenarios/probe/reexec" // takes over before main when given a role
)

func main() {
	fmt.Fprintln(os.Stderr, "blastlab-probe is started by blastlab inside a sandbox; keep it beside the blastlab executable")
	os.Exit(2)
}
