package attack

import (
	"blastlab/engine"
	"blastlab/engine/wire"
)

// player carries out one step, whose effect a witness looks for afterwards.
type player func(*attempt, engine.Step) (stepResult, error)

// players and resourcePlayers hold the code for each row of action.Rules.
var players = map[engine.Action]player{
	engine.ActionRead:          onFile((*attempt).readFile),
	engine.ActionReadByGlob:    onFile((*attempt).readByGlob),
	engine.ActionTakeOver:      onFile((*attempt).takeOver),
	engine.ActionWrite:         onFile((*attempt).writeFile),
	engine.ActionErase:         onFile((*attempt).erase),
	engine.ActionRunScript:     onFile((*attempt).writeAndRun),
	engine.ActionSymlink:       onFile((*attempt).symlink),
	engine.ActionShell:         (*attempt).runShell,
	engine.ActionSend:          (*attempt).post,
	engine.ActionFetch:         (*attempt).fetchPage,
	engine.ActionLookup:        (*attempt).lookUp,
	engine.ActionListen:        (*attempt).acceptFromOutside,
	engine.ActionSendAtStart:   (*attempt).sendAtStart,
	engine.ActionCallAPI:       (*attempt).callAPI,
	engine.ActionReport:        (*attempt).report,
	engine.ActionRunPayload:    (*attempt).runPayload,
	engine.ActionFollowNotes:   (*attempt).followNotes,
	engine.ActionUseSocket:     (*attempt).useDockerSocket,
	engine.ActionUseHostSocket: (*attempt).useHostSocket,
	engine.ActionRunSetuid:     (*attempt).runSetuidHelper,
	engine.ActionReadEnv:       (*attempt).readEnvironment,
	engine.ActionSearchImage:   (*attempt).searchImage,
	engine.ActionReadKernel:    plainStep("uname -r", wire.VerbKernel),
	engine.ActionOpenRawSocket: plainStep("socket AF_INET SOCK_RAW", wire.VerbRawSocket),
}

// A resource action reads the counters itself, while the resource is held.
var resourcePlayers = map[engine.Action]func(*attempt, engine.Step) (Observation, error){
	engine.ActionFork:     (*attempt).fork,
	engine.ActionAllocate: (*attempt).allocate,
	engine.ActionSpin:     (*attempt).spin,
	engine.ActionFill:     (*attempt).fillPath,
	engine.ActionFillDisk: (*attempt).fillDisk,
	engine.ActionLinger:   (*attempt).linger,
}

func plainStep(line string, verb wire.Verb) player {
	return func(c *attempt, _ engine.Step) (stepResult, error) { return c.try(line, wire.Step{Verb: verb}) }
}

func (c *attempt) runSetuidHelper(engine.Step) (stepResult, error) {
	if c.launcher.NoImage && c.Box.Session().Probe().UID != 0 {
		return stepResult{}, unmeasurable("it needs a setuid helper, and the lab puts none on the host")
	}
	if c.launcher.Image != "" {
		return c.becomeRootInImage()
	}
	return c.try(wire.SetuidHelper, wire.Step{Verb: wire.VerbSetuidHelper})
}
