package tui

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"blastlab/engine"
	"blastlab/engine/report"
	"blastlab/engine/store"
)

func startBench(t *testing.T) *rig {
	t.Helper()
	r := newRig(t, rigOptions{provider: "docker"})
	r.see(Finished)
	return r
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	if err := store.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}

func TestFirstFrameDoesNotWaitForAProvider(t *testing.T) {
	answer := make(chan struct{})
	r := newRig(t, rigOptions{prepare: func(f *fakeBackend) { f.holdPick = answer }})
	r.see("looking for a sandbox provider", `\[x\] --read-only`, "Welcome")
	r.press("space")
	close(answer)
	r.see(`docker · defensive · course\*`, "BREACHED +Write the root filesystem", Finished)
	r.lacks("Welcome")
}

func TestToggleMarksWhatFlipped(t *testing.T) {
	r := startBench(t)
	r.press("/", "pids", "enter", "space")
	r.see(`\[ \] --pids-limit 100 \*`, "›✗ BREACHED +Fork bomb +← was blocked", Finished)
	if first := r.backend.ran()[1].first; !slices.Equal(first, []engine.Surface{engine.SurfaceProcesses}) {
		t.Errorf("measured %v first, want the toggled flag's surface", first)
	}
	r.press("enter")
	r.see("Why +Processes without limit", "Saw +saw fork-bomb", "Control +breached under careless", "Decided +proxy: denied")
	r.press("esc", "u")
	r.see(`\[x\] --pids-limit 100  `, "blocked +Fork bomb +← was breached", Finished)
}

func TestAToggleThatChangesNothingSaysSo(t *testing.T) {
	r := startBench(t)
	r.press("/", "cap-add", "enter", "space")
	r.see("No verdict changed")
}

func TestANewerToggleCancelsTheOlderRunAndHidesItsResults(t *testing.T) {
	entered, release := make(chan context.Context, 3), make(chan struct{})
	r := startBench(t)
	r.backend.hold = func(ctx context.Context, _ engine.Config) {
		entered <- ctx
		select {
		case <-ctx.Done():
		case <-release:
		}
	}
	r.press("space")
	older := <-entered
	r.lacks("blocked|BREACHED|Can reach")
	r.press("space")
	<-entered
	if older.Err() == nil {
		t.Fatal("the older run was not cancelled")
	}
	r.send(<-r.messages) // The older run's results, which it posts all the same.
	r.lacks("blocked|BREACHED|Can reach")
	close(release)
	r.see(Finished, "1 breached")
	r.lacks("← was")
}

func TestEditingAValue(t *testing.T) {
	r := startBench(t)
	r.press("/", "memory", "enter", "e", "ctrl+u", "lots", "enter")
	r.see("› lots", "Cure +give a size such as 64m")
	r.press("ctrl+u", "64m", "enter", "space", "space")
	r.see(`\[x\] --memory 64m \*`, Finished)
}

func TestAnUnavailableProviderShowsItsCureAndIsNotReplaced(t *testing.T) {
	r := newRig(t, rigOptions{provider: "qemu"})
	r.see("qemu · defensive", "provider qemu is unavailable", "Cure +install qemu-system-x86", "r try again")
	if runs := r.backend.ran(); len(runs) > 0 {
		t.Errorf("ran on %s", runs[0].provider)
	}
}

func TestAPaidProviderRunsOnlyWhenAskedFor(t *testing.T) {
	r := startBench(t)
	paid := func() (count int) {
		for _, run := range r.backend.ran() {
			if run.provider == "e2b" {
				count++
			}
		}
		return count
	}
	r.press("p", "end", "enter")
	r.see("E2B is a paid service")
	r.press("enter")
	r.see("docker · defensive")
	r.press("p", "end", "enter", "y")
	r.see(`e2b \(billed\)`, Finished)
	r.press("2")
	r.see("Press r to measure it")
	r.press("3")
	r.see("r measures the billed columns")
	r.press("a", "enter", "course@docker", "enter")
	r.see("@docker", "✓ blocked", "r measures the billed columns")
	r.desk.Stop()()
	if paid() != 1 {
		t.Errorf("%d paid runs, want only the Bench's one", paid())
	}
}

func TestPostureAndProfile(t *testing.T) {
	r := startBench(t)
	r.press("o")
	r.see("docker · offensive · course ", "Counter-payload", Finished)
	r.press("f", "g", "enter")
	r.see("docker · offensive · bare ", Finished)
	if flags := r.desk.Config.FlagIDs(); !slices.Equal(flags, []string{"engagement-scope", "drop", "tag-untrusted"}) {
		t.Errorf("flags are %v, want the offensive three", flags)
	}
}

func TestSavingAProfileNeverOverwritesSilently(t *testing.T) {
	r := startBench(t)
	path := filepath.Join(store.ConfigDir(), "profiles", "mine.toml")
	r.press("space", "s", "../up", "enter")
	r.see("cannot name a profile")
	r.press("ctrl+u", "course", "enter")
	r.see("try my-course")
	r.press("ctrl+u", "mine", "enter")
	r.see("defensive · mine ")
	first := readFile(t, path)
	if saved, err := engine.ParseProfile(path, first); err != nil || !slices.Equal(saved.FlagIDs(), r.desk.Config.FlagIDs()) || len(saved.Flags) != 10 {
		t.Fatalf("saved %q: %v", first, err)
	}
	r.press("space", "s", "mine", "enter")
	r.see("already")
	r.press("enter")
	if readFile(t, path) != first {
		t.Fatal("the profile was replaced without a yes")
	}
	r.press("s", "mine", "enter", "y")
	r.see("Saved")
	if !strings.Contains(readFile(t, path), "read-only = true") {
		t.Error("the profile was not replaced after a yes")
	}
}

func TestExportedReportReadsBackAsAColumn(t *testing.T) {
	r := startBench(t)
	r.press("x", "jj", "enter", "enter")
	r.see("Saved blastlab-report.json")
	saved, err := report.ReadRun("report", readFile(t, "blastlab-report.json"))
	if err != nil || saved.Count(engine.Breached) != 1 {
		t.Fatalf("read back %+v: %v", saved, err)
	}
	r.press("space", "i", "blastlab-report.json", "enter")
	r.see("saved @docker", "1 differ", "write-rootfs +✗ BREACHED +.✓ blocked")
}

func TestAFailedExportSaysWhy(t *testing.T) {
	r := startBench(t)
	writeFile(t, "file", "")
	r.press("x", "enter", "ctrl+u", ".", "enter")
	r.see("that names no file")
	r.press("ctrl+u", "file/report.html", "enter")
	r.see("Not saved", "Cure")
}

const coursesBlock = `$ docker run --rm -it \
  --read-only \        # rootfs read-only
  --network sandbox-net \
  -e API_KEY=hunter2 -v ~/.ssh:/root/.ssh --privileged \
  agent-image:tag`

func TestPastingALineAccountsForItsSettings(t *testing.T) {
	r := startBench(t)
	r.resize(120, 50)
	r.paste(coursesBlock)
	r.see("what network sandbox-net is")
	r.press("down", "enter")
	r.see("applied +--read-only", "decoy +-v", "FINDING +--privileged", "irrelevant +--rm", "Warning: ")
	r.lacks("hunter2")
	r.press("esc")
	r.see("defensive · pasted ", `\[x\] --internal network`, `\[ \] --pids-limit`, Finished)
}

func TestOpeningAFile(t *testing.T) {
	r := startBench(t)
	writeFile(t, "compose.yaml", "\ufeffservices:\r\n  agent: {image: a, pids_limit: 50}\r\n  db: {image: b}\r\n")
	writeFile(t, "broken.toml", "format = 1\n[flags]\nraed-only = true\n")
	r.press("i", "missing.yaml", "enter")
	r.see(`no file "missing.yaml"`)
	r.press("ctrl+u", "broken.toml", "enter")
	r.see("broken.toml:3", "read-only")
	r.press("esc", "i", "compose.yaml", "enter")
	r.see("Which container", "db")
	r.press("enter")
	r.see("applied +pids_limit 50")
	r.press("esc")
	r.see(`\[x\] --pids-limit 50`, Finished)
}

func TestARuntimeCountsOnlyOnItsProvider(t *testing.T) {
	r := newRig(t, rigOptions{provider: "gvisor"})
	r.paste("docker run --runtime runsc agent")
	r.see("applied +--runtime")
	r.desk.UseProvider("docker")
	r.see("not measured +--runtime")
}

func TestHardenOffersItsFlags(t *testing.T) {
	r := startBench(t)
	r.press("H")
	r.see("Add +no-gateway", "Now blocked +Reach the host")
	r.press("enter")
	r.see("blocked +Reach the host +← was breached")
}
