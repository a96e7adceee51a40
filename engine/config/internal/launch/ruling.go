package launch

import (
	"blastlab/engine"
	"blastlab/engine/text"
)

// Ruling says what becomes of a setting that is not applied.
type Ruling struct {
	Status engine.SettingStatus
	Note   string
	// Surfaces are those whose verdicts it could change, and Widens is as in
	// [engine.Gap].
	Surfaces []engine.Surface
	Widens   bool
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
