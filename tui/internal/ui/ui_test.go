package ui_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"blastlab/engine"
	"blastlab/tui/internal/ui"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	m.Run()
}

var awkward = rapid.StringOf(rapid.SampledFrom([]rune("ab -\n\t\x1b[界é✓\u202e")))

func TestWrap(t *testing.T) {
	for _, c := range []struct {
		text  string
		width int
		want  []string
	}{
		{"needs --pids-limit now", 14, []string{"needs", "--pids-limit", "now"}},
		{"one two three", 7, []string{"one two", "three"}},
		{"  indented\n\nnext", 20, []string{"  indented", "", "next"}},
		{"abcdefgh", 3, []string{"abc", "def", "gh"}},
		{"界界界", 5, []string{"界界", "界"}},
	} {
		if got := ui.Wrap(c.text, c.width); !slices.Equal(got, c.want) {
			t.Errorf("Wrap(%q, %d) = %q, want %q", c.text, c.width, got, c.want)
		}
	}
}

// Measuring the rest of the line for each row would take many minutes.
func TestWrapTakesALineAsLongAsTheLargestInput(t *testing.T) {
	if lines := ui.Wrap(strings.Repeat("x", 1<<20), 8); len(lines) != 1<<17 {
		t.Errorf("got %d lines", len(lines))
	}
}

func TestWrapFitsAndLosesNothing(t *testing.T) {
	squeeze := func(lines []string) string { return strings.Join(strings.Fields(strings.Join(lines, "")), "") }
	rapid.Check(t, func(t *rapid.T) {
		text, width := awkward.Draw(t, "text"), rapid.IntRange(2, 20).Draw(t, "width")
		lines := ui.Wrap(text, width)
		if ui.Widest(lines) > width || strings.ContainsAny(strings.Join(lines, ""), "\x1b\u202e\t") {
			t.Fatalf("too wide, or not escaped: %q", lines)
		}
		if squeeze(lines) != squeeze(ui.Wrap(text, 1<<20)) {
			t.Fatalf("text was lost: %q", lines)
		}
	})
}

func TestPanelIsExactlyItsSize(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		theme := ui.NewTheme(true, rapid.Bool().Draw(t, "ascii"))
		size := ui.Size{W: rapid.IntRange(0, 30).Draw(t, "w"), H: rapid.IntRange(0, 8).Draw(t, "h")}
		text := awkward.Draw(t, "text")
		lines := theme.Panel(ui.Panel{Title: text, Foot: "more"}, theme.Para(ui.Bad, text, 40), size)
		if len(lines) != size.H {
			t.Fatalf("%d lines, want %d", len(lines), size.H)
		}
		for _, line := range lines {
			line = theme.Translate(line)
			if ui.Width(line) != size.W || theme.ASCII && strings.ContainsFunc(line, func(r rune) bool { return r > unicode.MaxASCII }) {
				t.Fatalf("line %q is not %d cells of the right alphabet", line, size.W)
			}
		}
	})
}

func TestVerdictsDifferWithoutColour(t *testing.T) {
	theme, seen := ui.NewTheme(false, true), map[string]bool{}
	for v := engine.Error; v <= engine.Broken; v++ {
		label := ansi.Strip(theme.Translate(theme.Verdict(v)))
		if seen[label] || len(label) > ui.VerdictWidth {
			t.Errorf("%v is shown as %q, which is taken or too wide", v, label)
		}
		seen[label] = true
	}
}

func TestProblemSetsTheCureApart(t *testing.T) {
	err := fmt.Errorf("start: %w", &engine.UnavailableError{Provider: "docker", Cause: "no daemon", Cure: "start it"})
	want := []string{"Problem  start: provider docker is unavailable: no daemon", "Cure     start it"}
	if got := (ui.Theme{}).Problem(err, 80); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := (ui.Theme{}).Problem(errors.New("odd"), 80); !slices.Equal(got, []string{"Problem  odd"}) {
		t.Errorf("got %q", got)
	}
}

func TestCursorStaysInView(t *testing.T) {
	keys := []tea.KeyType{tea.KeyUp, tea.KeyDown, tea.KeyPgUp, tea.KeyPgDown, tea.KeyHome, tea.KeyEnd}
	rapid.Check(t, func(t *rapid.T) {
		var cursor ui.Cursor
		for _, key := range rapid.SliceOf(rapid.SampledFrom(keys)).Draw(t, "keys") {
			count, height := rapid.IntRange(1, 30).Draw(t, "count"), rapid.IntRange(1, 9).Draw(t, "height")
			cursor.Key(tea.KeyMsg{Type: key}, count)
			if from, to := cursor.Range(count, cursor.Index, height); cursor.Index < from || cursor.Index >= to || to-from != min(count, height) {
				t.Fatalf("cursor %d, window %d to %d of %d", cursor.Index, from, to, count)
			}
		}
	})
}

func TestOnlyAJobsNewestWorkIsApplied(t *testing.T) {
	env := ui.NewEnv(ui.Theme{})
	var job ui.Job
	var applied []string
	posted := make(chan struct{})
	env.Start(&job, func(ctx context.Context, post ui.Post) {
		post(func() { applied = append(applied, "old, posted in time") })
		close(posted)
		<-ctx.Done()
		post(func() { applied = append(applied, "old, posted late") })
	})
	<-posted
	env.Start(&job, func(_ context.Context, post ui.Post) { post(func() { applied = append(applied, "new") }) })
	env.Stop()()
	env.Apply()
	if !slices.Equal(applied, []string{"new"}) || job.Running() {
		t.Errorf("applied %q, running %v; want only the new work, and done", applied, job.Running())
	}
}

func TestAPanicInWorkReachesTheInterface(t *testing.T) {
	env := ui.NewEnv(ui.Theme{})
	env.Start(new(ui.Job), func(context.Context, ui.Post) { panic("boom") })
	env.Stop()()
	defer func() {
		if report, _ := recover().(string); !strings.Contains(report, "boom") {
			t.Errorf("recovered %q", report)
		}
	}()
	env.Apply()
}
