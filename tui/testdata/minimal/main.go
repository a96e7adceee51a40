// Command minimal is the least Bubble Tea program: the baseline for the workbench's start.
package main

import tea "github.com/charmbracelet/bubbletea"

type model struct{}

func (model) Init() tea.Cmd { return nil }
func (model) View() string  { return "q quit" }

func (m model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	if _, pressed := msg.(tea.KeyMsg); pressed {
		return m, tea.Quit
	}
	return m, nil
}

func main() { _, _ = tea.NewProgram(model{}, tea.WithAltScreen()).Run() }
