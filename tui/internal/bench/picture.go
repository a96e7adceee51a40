package bench

import (
	tea "github.com/charmbracelet/bubbletea"

	"blastlab/tui/internal/kit"
	"blastlab/tui/internal/picture"
)

func (s *Screen) picturePanel(size kit.Size, focused bool) []string {
	t := s.desk.Theme
	panel := kit.Panel{Title: "Blast radius", Focused: focused}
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
	drawing := picture.Picture{Unconfined: s.desk.Info(s.desk.Provider).Unconfined}
	if s.run.err != nil {
		return drawing
	}
	drawing.Results = s.measured()
	for _, scenario := range s.desk.Catalogue {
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
	s.desk.Key(msg)
	return pictureKey.Is(msg) || kit.Close.Is(msg)
}

func (p pictureDialog) View(_ kit.Theme, size kit.Size) []string {
	radius := p.bench.radius(kit.Size{W: size.W - 2, H: max(size.H/7, 1)})
	lines := p.bench.picturePanel(kit.Size{W: size.W, H: size.H - max(size.H/7, 1)}, true)
	return kit.Fill(append(lines, kit.Indent(" ", radius)...), size)
}

func (pictureDialog) Footer() []kit.Key {
	return []kit.Key{kit.Arrows.As("flag"), toggleKey, kit.Close}
}
