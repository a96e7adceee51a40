package tui

import (
	"context"
	"regexp"
	"strings"
	"testing"
	"unicode"

	"blastlab/engine"
	"blastlab/tui/internal/kit"
)

func TestMatrixFillsLiveAndExplainsEachRow(t *testing.T) {
	r, release := startBench(t), make(chan struct{})
	r.backend.hold = func(ctx context.Context, _ engine.Config) {
		select {
		case <-release:
		case <-ctx.Done():
		}
	}
	r.press("2")
	r.see("Each flag alone", `write-rootfs +✗ +· `, `\d+ of \d+`)
	close(release)
	r.see(`write-rootfs +✗ +✓ +✗`, `\d+ cells`)
	r.press("end")
	r.see("bare +only", "›task-")
	r.press("/", "fork", "enter", "v")
	r.see("Without each flag", "needs --pids-limit")
	r.press("llllllll", "h", "enter")
	r.see("Fork bomb · course without pids-limit", "BREACHED")
}

func TestMatrixIsDroppedWhenTheFlagsChange(t *testing.T) {
	r := startBench(t)
	r.press("2")
	r.see(`\d+ cells`)
	r.press("1", "space", "2")
	r.lacks(`cells|✓ +✓`)
	r.see(`\d+ cells`, `course\*`)
}

func TestCompareListsDifferencesFirst(t *testing.T) {
	r := startBench(t)
	r.press("3")
	r.see("bare +course +hardened", `(?s)write-rootfs.*fork-bomb.*reach-host.*read-ssh-key`, "3 differ", "Behind it +needs read-only, as in course")
	r.press("j")
	r.see("Behind it +differs in pids-limit")
	r.press("d", "d", "a", "enter", "course@gvisr", "enter")
	r.see(`did you mean "gvisor"`)
	r.press("ctrl+u", "course@qemu", "enter")
	r.see("did not run", "Cure +install qemu")
	r.press("p", "k", "enter")
	r.see("@docker +@gvisor", "1 differ")
}

func TestProviders(t *testing.T) {
	r := startBench(t)
	r.press("6")
	r.see("docker +● in use +namespaces +seconds", "qemu +– unavailable", `e2b\* `, `\* never run against the real thing`)
	r.press("j", "m")
	r.see("seconds +412 ms")
	r.press("jj")
	r.see("Cure +install qemu-system-x86")
	r.press("c", "enter", "enter", "enter", "enter", "enter", "enter")
	r.see("Recommendation", `1\. Docker +✓ ready here`)
	r.press("esc", "k", "space")
	r.see("gvisor · defensive", Finished)
}

// tour is the keys that bring up each screen and dialog in turn, and what shows that it has come.
var tour = []struct{ keys, shows string }{
	{"space", Finished}, {"tab", "evidence"}, {"enter", "Verdict"}, {"esc b", "Blast radius"}, {"esc a", "About"}, {"esc H", "Now blocked"},
	{"esc p", "ready"}, {"esc f", "hardened"}, {"esc s", "Save as"}, {"esc x", "HTML"}, {"esc i", "Import"}, {"esc ?", "Keys"},
	{"esc / zzz", "No scenario"}, {"esc 2", "cells"}, {"v", "Without"}, {"v", "In words"}, {"/ zzz", "No scenario"},
	{"esc 3", "differ "}, {"a", "Add a column"}, {"esc d d d", "Nothing to compare"},
	{"5", "real sandboxes"}, {"n", "use a real one"}, {"6", "in use"}, {"c", "1 of 6"}, {"esc e", "Course says"}, {"esc / zzz", "zzz"},
}

// The rig checks the size of every frame, and that the fake's hostile text stays text.
func TestEveryScreenSurvivesEverySize(t *testing.T) {
	r := newRig(t, rigOptions{provider: "docker", theme: kit.NewTheme(true, false)})
	for _, stop := range tour {
		r.resize(80, 24)
		r.press(strings.Fields(stop.keys)...)
		r.see(stop.shows)
		for _, size := range []kit.Size{{W: 1, H: 1}, {W: 39, H: 9}, {W: 40, H: 10}, {W: 250, H: 11}, {W: 41, H: 70}, {W: 200, H: 50}} {
			r.resize(size.W, size.H)
			r.screen()
		}
	}
}

func TestPlainModesNeedNeitherColourNorUnicode(t *testing.T) {
	colour := regexp.MustCompile(`\x1b\[([0-9]+;)*(3|4|9|10)[0-9](;[0-9]+)*m`)
	r := newRig(t, rigOptions{provider: "docker", theme: kit.NewTheme(false, true)})
	for _, stop := range tour {
		r.press(strings.Fields(stop.keys)...)
		r.see(stop.shows)
		if frame := r.model.View(); colour.MatchString(frame) || strings.ContainsFunc(frame, func(r rune) bool { return r > unicode.MaxASCII }) {
			t.Fatalf("after %q the frame has colour or is not ASCII:\n%q", stop.keys, frame)
		}
	}
}
