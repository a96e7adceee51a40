package tui_test

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"blastlab/providers/docker/dockertest"
	"blastlab/tui"
	"blastlab/tui/internal/terminal"
	"blastlab/tui/internal/termtest"
)

// samples are timings of one thing. Each benchmark times its baseline in the same loop.
type samples []time.Duration

func (s *samples) time(work func()) {
	began := time.Now()
	work()
	*s = append(*s, time.Since(began))
}

func (s samples) milliseconds() float64 {
	return slices.Sorted(slices.Values(s))[len(s)/2].Seconds() * 1000
}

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
		if err != nil {
			b.Fatal(err)
		}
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

// BenchmarkToggle times the way from the space bar to the flipped verdict on
// screen, with the whole catalogue, beside `docker run --rm IMAGE true`.
func BenchmarkToggle(b *testing.B) {
	dockertest.Use(b)
	if _, err := exec.LookPath("docker"); err != nil {
		b.Skip("the baseline needs the docker command")
	}
	for _, c := range []struct{ provider, flag, attack string }{
		{"docker", "read-only", "Write the root filesystem"},
		{"docker", "pids-limit", "Fork bomb"},
		{"docker", "internal-network", "Exfiltrate to an IP address"},
		{"native", "read-only", "Write the root filesystem"},
		{"native", "internal-network", "Exfiltrate to an IP address"},
	} {
		b.Run(c.provider+"/"+c.flag, func(b *testing.B) {
			term := termtest.Start(b, termtest.Options{Options: terminal.Options{Width: 120}, Args: []string{"--provider", c.provider}})
			term.Press("/"+c.flag, "enter")
			term.See(tui.Finished, "space toggle")
			images, err := exec.Command("docker", "images", "--quiet", "--filter", "label=blastlab=image").Output()
			if err != nil || len(images) == 0 {
				b.Skipf("no lab image for the baseline: %v", err)
			}
			var baseline, flip samples
			was := []string{"blocked", "breached"}
			for b.Loop() {
				baseline.time(func() {
					term.Must(exec.Command("docker", "run", "--rm", strings.Fields(string(images))[0], "true").Run())
				})
				flipped := terminal.Shows(c.attack + " +← was " + was[len(flip)%2])
				flip.time(func() {
					term.Press("space")
					term.Must(term.Await(flipped))
				})
				term.See(tui.Finished)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(baseline.milliseconds(), "T0-ms")
			b.ReportMetric(flip.milliseconds()/baseline.milliseconds(), "flip/T0")
		})
	}
}
