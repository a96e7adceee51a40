package app

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"blastlab/tui/internal/ui"
)

var (
	helpKey     = ui.NewKey("?", "help", "show the keys")
	quitKey     = ui.NewKey("q ctrl+c", "quit", "clean up and quit; a second ctrl+c does not wait")
	nextKey     = ui.NewKey("]", "next", "go to the next screen")
	previousKey = ui.NewKey("[", "previous", "go to the previous screen")
	redrawKey   = ui.NewKey("ctrl+l", "redraw", "draw the screen again")
	suspendKey  = ui.NewKey("ctrl+z", "suspend", "suspend to your shell")
)

func tabKey(count int) ui.Key {
	key := ui.Key{Shown: fmt.Sprintf("1-%d", count), Short: "screen", Help: "go to a screen"}
	for i := range count {
		key.Presses = append(key.Presses, strconv.Itoa(i+1))
	}
	return key
}

func (o Options) everywhere() ui.KeyGroup {
	group := ui.KeyGroup{Title: "Everywhere"}
	if len(o.Tabs) > 1 {
		group.Keys = []ui.Key{tabKey(len(o.Tabs)), previousKey, nextKey}
	}
	if slices.ContainsFunc(o.Tabs, func(tab Tab) bool { _, can := tab.Screen.(ui.Exporter); return can }) {
		group.Keys = append(group.Keys, ui.Export)
	}
	for _, action := range o.Actions {
		group.Keys = append(group.Keys, action.Key)
	}
	group.Keys = append(group.Keys, helpKey, redrawKey, suspendKey, quitKey)
	return group
}

// KeyTable returns every key of the program.
func (o Options) KeyTable() []ui.KeyGroup {
	table := []ui.KeyGroup{o.everywhere(), ui.Moves}
	for _, tab := range o.Tabs {
		table = append(table, tab.Screen.Help())
	}
	return table
}

// twoColumns is the width from which help is shown in two columns.
const twoColumns = 130

func (m *Model) help() ui.Dialog {
	t, own := m.env.Theme, m.screen().Help()
	everywhere := m.options.everywhere()
	everywhere.Keys = slices.DeleteFunc(everywhere.Keys, func(global ui.Key) bool {
		return slices.ContainsFunc(own.Keys, func(key ui.Key) bool { return slices.Contains(key.Presses, global.Presses[0]) })
	})
	section := func(group ui.KeyGroup, width int) []string {
		lines := []string{t.Paint(ui.Strong, group.Title)}
		for _, key := range group.Keys {
			label := t.Paint(ui.Accent, strings.Join(key.Names(), " "))
			for _, line := range ui.Wrap(key.Help, width-17) {
				lines = append(lines, "  "+ui.Fit(label, 15)+line)
				label = ""
			}
		}
		return lines
	}
	return &ui.Pager{
		Title:   "Keys",
		Width:   160,
		Actions: []ui.Action{{Key: helpKey.As("close"), Do: func() bool { return true }}},
		Lines: func(width int) []string {
			wide, gap := width >= twoColumns, []string{""}
			if wide {
				width = width/2 - 1
			}
			first := section(own, width)
			rest := slices.Concat(section(everywhere, width), gap, section(ui.Moves, width))
			if wide {
				return ui.Beside(ui.Fill(first, ui.Size{W: width + 2, H: len(first)}), rest)
			}
			return slices.Concat(first, gap, rest)
		},
	}
}
