// Package reexec lets an executable act as the probe. Import it for its effect:
//
//	import _ "blastlab/scenarios/probe/reexec"
//
// It dispatches in init, so a probe never pays for the rest of the program's start.
package reexec

import "blastlab/scenarios/probe"

func init() { probe.Dispatch() }
