// Command minimal is the least Bubble Tea program: the baseline for the workbench's start.
package main

import (
	"fmt"
	"os"

	tea "github.com/charmbracelet/bubbletea"
)

type model struct{}

func (model) Init() tea.Cmd { return nil }
func (model) View() string  { return "blastlab  q quit" }

func (m model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	if _, pressed := msg.(tea.KeyMsg); pressed {
		return m, tea.Quit
	}
	return m, nil
}

func main() {
	if len(os.Args) > 1 {
		fmt.Println("minimal draws one line, as a baseline for blastlab, and quits on any key")
		return
	}
	if _, err := tea.NewProgram(model{}, tea.WithAltScreen()).Run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
