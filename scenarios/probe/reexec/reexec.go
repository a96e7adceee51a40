// Package reexec lets an executable act as the probe. Import it for its effect:
//
//	import _ "blastlab/scenarios/probe/reexec"
//
// It dispatches in init, so a probe never reaches main. Go runs the inits of most
// other packages first, so each dependency of the program slows every sandbox's start.
package reexec

import "blastlab/scenarios/probe"

func init() { probe.Dispatch() }
