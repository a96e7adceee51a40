package labscreen

import "blastlab/tui/internal/ui"

var (
	goOnKey     = ui.NewKey("enter", "next", "go on: confirm, run, read on, or turn the page")
	pickKey     = ui.Key{Presses: []string{"left", "right", "h", "l"}, Shown: "←→", Short: "predict", Help: "choose your prediction"}
	switchKey   = ui.NewKey("space", "switch", "switch a challenge's flag on or off")
	hintKey     = ui.NewKey("i", "hint", "show a hint; a challenge's last hint is its solution")
	evidenceKey = ui.NewKey("e", "evidence", "show all the evidence of the last run")
	pictureKey  = ui.NewKey("b", "picture", "show or hide the blast-radius picture")
	retryKey    = ui.NewKey("r", "run again", "run a step that could not be measured once more")
	nextKey     = ui.NewKey("n", "skip", "go to the next step, done or not")
	previousKey = ui.NewKey("p", "previous", "go to the previous step")
	leaveKey    = ui.NewKey("esc", "lessons", "stop a run, or go back to the list of lessons")
	glossaryKey = ui.NewKey("d", "glossary", "open the glossary")
	resetKey    = ui.NewKey("R", "reset", "in the list: forget your work on the selected lesson")

	handInKey = ui.Key{Presses: ui.Export.Presses, Short: "hand-in", Help: "write your hand-in"}
)

// Help implements ui.Screen.
func (s *Screen) Help() ui.KeyGroup {
	return ui.KeyGroup{Title: "Lab", Keys: []ui.Key{
		goOnKey, pickKey, switchKey, hintKey, evidenceKey, pictureKey, retryKey,
		nextKey, previousKey, leaveKey, glossaryKey, handInKey, resetKey,
	}}
}
