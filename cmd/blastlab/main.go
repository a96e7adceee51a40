// Command blastlab measures the blast radius of an AI agent's sandbox.
package main

import (
	"os"

	_ "blastlab/scenarios/probe/reexec" // lets this one file be the probe too
)

func main() { os.Exit(execute(os.Args[1:])) }
