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
	drawing := picture.Picture{Results: s.measured(), Unconfined: s.desk.Info(s.desk.Provider).Unconfined}
	for _, scenario := range s.desk.Catalogue {
		if _, measured := s.run.results[scenario.ID]; !measured {
			drawing.Pending = append(drawing.Pending, scenario)
		}
	}
	return t.Panel(panel, drawing.Draw(t, size.Inner()), size)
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
	return []kit.Key{{Shown: "↑↓", Short: "flag"}, toggleKey, kit.Close}
}
