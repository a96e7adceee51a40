package app

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"blastlab/tui/internal/kit"
)

var (
	helpKey     = kit.NewKey("?", "help", "show the keys")
	quitKey     = kit.NewKey("q ctrl+c", "quit", "clean up and quit; a second ctrl+c does not wait")
	nextKey     = kit.NewKey("]", "next", "go to the next screen")
	previousKey = kit.NewKey("[", "previous", "go to the previous screen")
	redrawKey   = kit.NewKey("ctrl+l", "redraw", "draw the screen again")
	suspendKey  = kit.NewKey("ctrl+z", "suspend", "suspend to your shell")
)

func tabKey(count int) kit.Key {
	key := kit.Key{Shown: fmt.Sprintf("1-%d", count), Short: "screen", Help: "go to a screen"}
	for i := range count {
		key.Presses = append(key.Presses, strconv.Itoa(i+1))
	}
	return key
}

func (o Options) everywhere() kit.KeyGroup {
	group := kit.KeyGroup{Title: "Everywhere"}
	if len(o.Tabs) > 1 {
		group.Keys = []kit.Key{tabKey(len(o.Tabs)), previousKey, nextKey}
	}
	if slices.ContainsFunc(o.Tabs, func(tab Tab) bool { _, can := tab.Screen.(kit.Exporter); return can }) {
		group.Keys = append(group.Keys, kit.Export)
	}
	for _, action := range o.Actions {
		group.Keys = append(group.Keys, action.Key)
	}
	group.Keys = append(group.Keys, helpKey, redrawKey, suspendKey, quitKey)
	return group
}

// KeyTable returns every key of the program.
func (o Options) KeyTable() []kit.KeyGroup {
	table := []kit.KeyGroup{o.everywhere(), kit.Moves}
	for _, tab := range o.Tabs {
		table = append(table, tab.Screen.Help())
	}
	return table
}

// twoColumns is the width from which help is shown in two columns.
const twoColumns = 130

func (m *Model) help() kit.Dialog {
	t, own := m.env.Theme, m.screen().Help()
	everywhere := m.options.everywhere()
	everywhere.Keys = slices.DeleteFunc(everywhere.Keys, func(global kit.Key) bool {
		return slices.ContainsFunc(own.Keys, func(key kit.Key) bool { return slices.Contains(key.Presses, global.Presses[0]) })
	})
	section := func(group kit.KeyGroup, width int) []string {
		lines := []string{t.Paint(kit.Strong, group.Title)}
		for _, key := range group.Keys {
			label := t.Paint(kit.Accent, strings.Join(key.Names(), " "))
			for _, line := range kit.Wrap(key.Help, width-17) {
				lines = append(lines, "  "+kit.Fit(label, 15)+line)
				label = ""
			}
		}
		return lines
	}
	return &kit.Pager{
		Title:   "Keys",
		Width:   160,
		Actions: []kit.Action{{Key: helpKey.As("close"), Do: func() bool { return true }}},
		Lines: func(width int) []string {
			wide, gap := width >= twoColumns, []string{""}
			if wide {
				width = width/2 - 1
			}
			first := section(own, width)
			rest := slices.Concat(section(everywhere, width), gap, section(kit.Moves, width))
			if wide {
				return kit.Beside(kit.Fill(first, kit.Size{W: width + 2, H: len(first)}), rest)
			}
			return slices.Concat(first, gap, rest)
		},
	}
}
