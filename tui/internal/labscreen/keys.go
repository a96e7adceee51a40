package labscreen

import "blastlab/tui/internal/kit"

var (
	goOnKey     = kit.NewKey("enter", "next", "go on: confirm, run, read on, or turn the page")
	pickKey     = kit.Key{Presses: []string{"left", "right", "h", "l"}, Shown: "←→", Short: "predict", Help: "choose your prediction"}
	switchKey   = kit.NewKey("space", "switch", "switch a challenge's flag on or off")
	hintKey     = kit.NewKey("i", "hint", "show a hint; a challenge's last hint is its solution")
	evidenceKey = kit.NewKey("e", "evidence", "show all the evidence of the last run")
	pictureKey  = kit.NewKey("b", "picture", "show or hide the blast-radius picture")
	retryKey    = kit.NewKey("r", "run again", "run a step that could not be measured once more")
	nextKey     = kit.NewKey("n", "skip", "go to the next step, done or not")
	previousKey = kit.NewKey("p", "previous", "go to the previous step")
	leaveKey    = kit.NewKey("esc", "lessons", "stop a run, or go back to the list of lessons")
	glossaryKey = kit.NewKey("d", "glossary", "open the glossary")
	resetKey    = kit.NewKey("R", "reset", "in the list: forget your work on the selected lesson")

	handInKey = kit.Key{Presses: kit.Export.Presses, Short: "hand-in", Help: "write your hand-in"}
)

// Help implements kit.Screen.
func (s *Screen) Help() kit.KeyGroup {
	return kit.KeyGroup{Title: "Lab", Keys: []kit.Key{
		goOnKey, pickKey, switchKey, hintKey, evidenceKey, pictureKey, retryKey,
		nextKey, previousKey, leaveKey, glossaryKey, handInKey, resetKey,
	}}
}
