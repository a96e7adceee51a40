package bench

import (
	tea "github.com/charmbracelet/bubbletea"

	"blastlab/tui/internal/picture"
	"blastlab/tui/internal/ui"
)

func (s *Screen) picturePanel(size ui.Size, focused bool) []string {
	t := s.shared.Theme
	panel := ui.Panel{Title: "Blast radius", Focused: focused}
	if focused {
		panel.Note = s.status()
		if flag, found := s.flags.selected(); found {
			panel.Foot = "› " + s.flagLine(flag, size.W/2)
		}
	}
	return t.Panel(panel, s.picture().Draw(t, size.Inner()), size)
}

// picture is of the run so far. One that failed has neither results nor any to come.
func (s *Screen) picture() picture.Picture {
	drawing := picture.Picture{Unconfined: s.shared.Info(s.shared.Provider).Unconfined}
	if s.run.err != nil {
		return drawing
	}
	drawing.Results = s.measured()
	for _, scenario := range s.shared.Catalogue {
		if _, measured := s.run.results[scenario.ID]; !measured {
			drawing.Pending = append(drawing.Pending, scenario)
		}
	}
	return drawing
}

// pictureDialog fills the screen with the picture. Flags can still be toggled,
// so a room can watch it shrink.
type pictureDialog struct{ bench *Screen }

func (p pictureDialog) Key(msg tea.KeyMsg) bool {
	s := p.bench
	if toggleKey.Is(msg) {
		s.toggle()
	}
	s.flags.cursor.Key(msg, len(s.flags.visible()))
	s.shared.Key(msg)
	return pictureKey.Is(msg) || ui.Close.Is(msg)
}

func (p pictureDialog) View(_ ui.Theme, size ui.Size) []string {
	radius := p.bench.radius(ui.Size{W: size.W - 2, H: max(size.H/7, 1)})
	lines := p.bench.picturePanel(ui.Size{W: size.W, H: size.H - max(size.H/7, 1)}, true)
	return ui.Fill(append(lines, ui.Indent(" ", radius)...), size)
}

func (pictureDialog) Footer() []ui.Key {
	return []ui.Key{ui.Arrows.As("flag"), toggleKey, ui.Close}
}
