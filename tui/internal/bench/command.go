package bench

import (
	"strings"

	"blastlab/engine/config"
	"blastlab/tui/internal/ui"
)

var writeKey = ui.NewKey("w", "write to a file", "")

// continuations joins the lines of one shell command.
var continuations = strings.NewReplacer("\\\n", " ", "||\n", "|| ")

// commandLine is the docker run line of the chosen configuration, made when first needed.
type commandLine struct {
	text string
	err  error
}

func (s *Screen) dockerLine() (string, error) {
	if s.command == (commandLine{}) {
		s.command.text, s.command.err = config.Export(s.shared.Config, config.KindDockerRun)
	}
	return s.command.text, s.command.err
}

func (s *Screen) openCommand() {
	d := s.shared
	line, err := s.dockerLine()
	if err != nil {
		d.Fail("No docker run line", err)
		return
	}
	d.Copy(line)
	d.Open(&ui.Pager{
		Lines: func(width int) []string { return ui.Wrap(strings.TrimSpace(line), width) },
		Actions: []ui.Action{
			{Key: copyKey.As("copy again"), Do: func() bool { d.Copy(line); return false }},
			{Key: writeKey, Do: func() bool { d.AskToSave("Write the line to", "sandbox.sh", []byte(line)); return true }},
		},
		Title: "The same sandbox, from your shell", Selectable: true,
	})
}

func (s *Screen) commandPanel(size ui.Size) []string {
	if size.H == 0 {
		return nil
	}
	t, inner := s.shared.Theme, size.Inner()
	line, err := s.dockerLine()
	if err != nil {
		line = err.Error()
	}
	var words []string
	for part := range strings.SplitSeq(continuations.Replace(strings.TrimSpace(line)), "\n") {
		words = append(words, strings.Join(strings.Fields(part), " "))
	}
	lines := ui.Clip(ui.Wrap(strings.Join(words, "\n"), inner.W), inner)
	return t.Panel(ui.Panel{Title: "The same sandbox, from your shell", Foot: t.Hints(copyKey)}, lines, size)
}
