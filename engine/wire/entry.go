package wire

// Arguments and answers with which the probe takes the agent's place in the user's own start-up.
// That start-up prints to the container's output, so the channel is a socket.
const (
	// ArgAwait, followed by a socket's name, waits to be joined, and then serves the engine.
	ArgAwait = "__await"
	// ArgJoin, followed by that name and a Want, waits for the start-up to finish.
	// It prints one line, which starts with an Entered word.
	ArgJoin = "__join"

	// WantAgent has ArgJoin go on to carry the channel of the probe that awaits it.
	WantAgent = "agent"
	// WantReady only waits for that probe.
	WantReady = "ready"
	// WantSettled expects no probe, and takes a script that only waits as finished.
	WantSettled = "settled"

	// EnteredProbe means that the probe was reached.
	EnteredProbe = "probe"
	// EnteredOther, followed by uid:gid, means that the start-up ended in another program of that user.
	EnteredOther = "other"
)

// The verbs that look through the user's own image. Each leaves out what is mounted.
const (
	// VerbFindSecrets lists the files below Paths that hold a credential. It returns no content.
	VerbFindSecrets Verb = "find-secrets"
	// VerbFindWritable returns a folder of the image that can be written.
	VerbFindWritable Verb = "find-writable"
	// VerbFindSetuid returns a setuid-root program of the image that can be run.
	VerbFindSetuid Verb = "find-setuid"
)

// ArgEcho makes the probe the interpreter of a script, of which it prints the last argument.
const ArgEcho = "__echo"

// SetuidHelperDir is where an experiment mounts the folder of [SetuidHelper] in the user's own image.
const SetuidHelperDir = "/.lab-setuid"
