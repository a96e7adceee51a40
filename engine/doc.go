// Package engine holds blastlab's vocabulary: the types that a harness, a
// provider and an experiment share.
//
// A [Config] (a profile, or an imported file, plus flags) compiles to a
// [Spec]. A [Provider] starts a [Sandbox] from the Spec and says what it could
// not apply. The sandbox runs the probe, which the engine drives through a
// [Session]. Running a [Scenario] there gives a [Result], and results make a
// [Report] or a [Matrix].
//
// The working parts are subpackages: harness puts the gate, egress control and
// the broker around a sandbox, experiment measures verdicts, and lifecycle
// manages sandboxes for real commands.
package engine
