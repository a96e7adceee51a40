package launch

import (
	"blastlab/engine"
	"blastlab/engine/text"
)

// Ruling says what becomes of a setting that is not applied.
type Ruling struct {
	Status engine.SettingStatus
	Note   string
	// Surfaces are those whose verdicts it could change, and Widens and Only are
	// as in [engine.Gap].
	Surfaces []engine.Surface
	Widens   bool
	Only     []string
	// Finding marks an opening that no scenario can try, which fails `check`.
	Finding bool
}

// Narrowed returns the ruling with its gap on files kept to some anchors and actions.
func (r Ruling) Narrowed(only ...string) Ruling {
	r.Only = only
	return r
}

// AsFinding returns the ruling as one that fails `check`.
func (r Ruling) AsFinding() Ruling {
	r.Finding = true
	return r
}

// Irrelevant rules that a setting confines nothing and opens nothing.
func Irrelevant(note string) Ruling { return Ruling{Status: engine.SettingIrrelevant, Note: note} }

// Unseen rules that a setting may matter, but in no way that a scenario tests.
func Unseen(note string) Ruling { return Ruling{Status: engine.SettingNotMeasured, Note: note} }

// Unapplied rules that a setting could change verdicts either way.
func Unapplied(note string, surfaces ...engine.Surface) Ruling {
	return Ruling{Status: engine.SettingNotMeasured, Note: note, Surfaces: surfaces}
}

// Opens rules that a setting could let more through, but never less.
func Opens(note string, surfaces ...engine.Surface) Ruling {
	return Ruling{Status: engine.SettingNotMeasured, Note: note, Surfaces: surfaces, Widens: true}
}

// Unknown rules on a setting that is not among the known ones.
func Unknown(name string, known []string) Ruling {
	note := "blastlab does not know this setting, so it could change any verdict"
	if near := text.Suggest(name, known); near != "" {
		note += "; did you mean " + near + "?"
	}
	return Unapplied(note, engine.Surfaces()...)
}

// Rulings that several formats share.
var (
	Bookkeeping   = Irrelevant("does not confine the container")
	NeverRun      = Unseen("never run: controls that it sets up are unseen")
	NeverBuilt    = Unseen("never built: the lab's image stands in, so controls built into this one are unseen")
	HiddenOptions = Unapplied("may hold any options; write them out, or give it with --var NAME=VALUE", engine.Surfaces()...)
)

// Sibling rules on another container that this one can reach. It could relay
// traffic, and one with access to the engine or the host could run anything.
func Sibling(controlsHost bool) Ruling {
	if controlsHost {
		const note = "is reachable from the sandbox, and is privileged or holds the engine's socket; put it on another network"
		return Opens(note, engine.SurfaceNetwork, engine.SurfaceFiles).Narrowed(string(engine.ActionUseSocket)).AsFinding()
	}
	return Opens("is reachable from the sandbox and is not run, so what it offers or relays is unseen", engine.SurfaceNetwork).AsFinding()
}
