// Package providers is the screen that says which sandbox providers can run
// here, how they isolate, how fast they start, and which suits a workload.
package providers

import (
	"context"
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"blastlab/engine"
	"blastlab/tui/internal/desk"
	"blastlab/tui/internal/kit"
)

var (
	useKey     = kit.NewKey("space", "use", "measure on this provider, and go to the Bench")
	cardKey    = kit.NewKey("enter", "details", "show all about this provider")
	timeKey    = kit.NewKey("m", "time it", "start one sandbox, to measure the cold start here")
	chooserKey = kit.NewKey("c", "chooser", "answer six questions, and get a recommendation")
	errataKey  = kit.NewKey("e", "errata", "list where the course is wrong about providers")
	checkKey   = kit.NewKey("r", "recheck", "check again which providers can run")
)

// Screen is the Providers screen.
type Screen struct {
	desk *desk.Desk
	// used is called when the user has made a provider the desk's.
	used func()

	cursor  kit.Cursor
	filter  kit.Filter
	timings map[string]*timing
	chooser questionnaire
}

// timing is one provider's cold start, as measured here.
type timing struct {
	job  kit.Job
	took time.Duration
	err  error
}

// New returns the Providers screen.
func New(d *desk.Desk, used func()) *Screen {
	return &Screen{desk: d, used: used, timings: map[string]*timing{}, chooser: newQuestionnaire(d)}
}

// Show implements kit.Screen.
func (s *Screen) Show() {
	if len(s.desk.Statuses) == 0 {
		s.desk.CheckProviders()
	}
}

func (s *Screen) visible() []engine.ProviderInfo {
	infos := slices.DeleteFunc(slices.Clone(s.desk.Backend.Providers()), func(info engine.ProviderInfo) bool {
		return !s.filter.Match(info.ID, info.Title, string(info.Isolation), s.desk.Availability(info.ID).Word)
	})
	s.cursor.Clamp(len(infos))
	return infos
}

// Key implements kit.Screen.
func (s *Screen) Key(msg tea.KeyMsg) bool {
	infos := s.visible()
	switch {
	case chooserKey.Is(msg):
		s.desk.Open(&s.chooser)
	case errataKey.Is(msg):
		s.desk.Open(&kit.Pager{Title: "Where the course is wrong", Lines: s.errata})
	case checkKey.Is(msg):
		s.desk.CheckProviders()
	case s.filter.Key(s.desk.Env, msg), s.cursor.Key(msg, len(infos)):
	default:
		return len(infos) > 0 && s.keyOn(infos[s.cursor.Index], msg)
	}
	return true
}

func (s *Screen) keyOn(info engine.ProviderInfo, msg tea.KeyMsg) bool {
	switch {
	case cardKey.Is(msg):
		s.desk.Open(&kit.Pager{Title: info.Title, Lines: func(width int) []string { return s.card(info, width) }})
	case useKey.Is(msg):
		s.ifAvailable(info, func() {
			s.desk.UseProvider(info.ID)
			s.used()
		})
	case timeKey.Is(msg):
		s.ifAvailable(info, func() { s.timeColdStart(info.ID) })
	default:
		return false
	}
	return true
}

func (s *Screen) ifAvailable(info engine.ProviderInfo, proceed func()) {
	if err := desk.Unavailable(s.desk.Statuses[info.ID]); err != nil {
		s.desk.Fail(info.Title, err)
		return
	}
	s.desk.Consent(info.ID, proceed)
}

func (s *Screen) timeColdStart(id string) {
	if s.timings[id] == nil {
		s.timings[id] = &timing{}
	}
	measured := s.timings[id]
	s.desk.Start(&measured.job, func(ctx context.Context, post kit.Post) {
		var took time.Duration
		lab, err := s.desk.Backend.Lab(ctx, id)
		if err == nil {
			took, err = lab.ColdStart(ctx)
		}
		post(func() { measured.took, measured.err = took, err })
	})
}

// Footer implements kit.Screen.
func (s *Screen) Footer() []kit.Key {
	return []kit.Key{useKey, cardKey, timeKey, chooserKey, errataKey, checkKey, kit.Find, kit.Export}
}

// Help implements kit.Screen.
func (s *Screen) Help() kit.KeyGroup {
	return kit.KeyGroup{Title: "Providers", Keys: []kit.Key{useKey, cardKey, timeKey, chooserKey, errataKey, checkKey}}
}

// Export offers every provider's card as text.
func (s *Screen) Export() {
	var lines []string
	for _, info := range s.desk.Backend.Providers() {
		lines = slices.Concat(lines, []string{info.Title + " (" + info.ID + ")"}, kit.Indent("  ", s.card(info, 98)), []string{""})
	}
	s.desk.ExportText("providers", lines)
}
