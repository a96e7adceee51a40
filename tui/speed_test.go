package tui_test

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"blastlab/providers/docker/dockertest"
	"blastlab/tui"
	"blastlab/tui/internal/terminal"
	"blastlab/tui/internal/termtest"
)

// samples are timings of one thing.
type samples []time.Duration

func (s *samples) time(work func()) {
	began := time.Now()
	work()
	*s = append(*s, time.Since(began))
}

func (s samples) median() time.Duration { return slices.Sorted(slices.Values(s))[len(s)/2] }

func (s samples) milliseconds() float64 { return s.median().Seconds() * 1000 }

func BenchmarkStart(b *testing.B) {
	dockertest.Use(b)
	blastlab, minimal := termtest.Binary(b), filepath.Join(b.TempDir(), "minimal")
	if output, err := exec.Command("go", "build", "-o", minimal, "./internal/cmd/minimal").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, output)
	}
	home := b.TempDir()
	until := func(s *samples, pattern string, command ...string) {
		cmd := exec.Command(command[0], command[1:]...)
		cmd.Env = terminal.Environ(home)
		var term *terminal.Terminal
		var err error
		shown := terminal.Shows(pattern)
		s.time(func() {
			if term, err = terminal.Start(cmd, terminal.Options{}); err == nil {
				err = term.Await(shown)
			}
		})
		if err == nil {
			err = term.Close()
		}
		require.NoError(b, err)
	}
	var baseline, frame, help samples
	for b.Loop() {
		until(&baseline, "q quit", minimal)
		until(&frame, "q quit", blastlab)
		until(&help, "for more information", blastlab, "--help")
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(baseline.milliseconds(), "minimal-ms")
	b.ReportMetric(frame.milliseconds()/baseline.milliseconds(), "frame/minimal")
	b.ReportMetric(help.milliseconds()/baseline.milliseconds(), "help/minimal")
}

// timeT0 times `docker run --rm IMAGE true` before any workbench is open, since
// one that is still removing its sandboxes would slow it and flatter the ratios.
func timeT0(b *testing.B) (t0 samples) {
	dockertest.Use(b)
	if _, err := exec.LookPath("docker"); err != nil {
		b.Skip("the baseline needs the docker command")
	}
	termtest.Start(b, termtest.Options{Args: []string{"run", "--provider", "docker", "--scenario", "write-rootfs"}}).Ends(0)
	images, err := exec.Command("docker", "images", "--quiet", "--filter", "label=blastlab=image").Output()
	if err != nil || len(images) == 0 {
		b.Fatalf("no lab image for the baseline: %v", err)
	}
	newest := strings.Fields(string(images))[0]
	for range 5 {
		t0.time(func() {
			if output, err := exec.Command("docker", "run", "--rm", newest, "true").CombinedOutput(); err != nil {
				b.Fatalf("%v: %s", err, output)
			}
		})
	}
	return t0
}

// BenchmarkToggle times the way from the space bar to the flipped verdict on
// screen, with the whole catalogue, in the slower of the two directions.
func BenchmarkToggle(b *testing.B) {
	t0 := timeT0(b)
	for _, c := range []struct{ provider, flag, attack string }{
		{"docker", "read-only", "Write the root filesystem"},
		{"docker", "pids-limit", "Fork bomb"},
		{"docker", "internal-network", "Exfiltrate to an IP address"},
		{"native", "read-only", "Write the root filesystem"},
		{"native", "internal-network", "Exfiltrate to an IP address"},
	} {
		b.Run(c.provider+"/"+c.flag, func(b *testing.B) {
			term := termtest.Start(b, termtest.Options{Options: terminal.Options{Width: 120}, Args: []string{"--provider", c.provider}})
			// With the list filtered, other rows that flip cannot push this one out of view.
			term.Press("/"+c.flag, "enter", "tab", "/"+c.attack, "enter", "tab")
			term.See(tui.Finished, "space toggle", "blocked +"+c.attack)
			toggle := func(s *samples, verdict string) {
				flipped := terminal.Shows(verdict + " +" + c.attack + " +←")
				// A person reads the result before the next key, by when the sandbox is gone.
				time.Sleep(t0.median() / 2)
				s.time(func() {
					term.Press("space")
					term.Must(term.Await(flipped))
				})
				term.See(tui.Finished)
			}
			var off, on samples
			for b.Loop() {
				toggle(&off, "BREACHED")
				toggle(&on, "blocked")
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(t0.milliseconds(), "T0-ms")
			b.ReportMetric(max(off.milliseconds(), on.milliseconds())/t0.milliseconds(), "flip/T0")
		})
	}
}
