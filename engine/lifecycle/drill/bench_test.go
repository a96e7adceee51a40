package drill_test

import (
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"blastlab/engine/lifecycle/drill"
	"blastlab/providers/docker"
)

const samples = 7

// dockerCLI runs the docker command, as a user would, and returns its output and how long it took.
func dockerCLI(b *testing.B, args ...string) (string, time.Duration) {
	b.Helper()
	if _, err := exec.LookPath("docker"); err != nil {
		b.Skip("the baseline needs the docker command")
	}
	began := time.Now()
	out, err := exec.Command("docker", args...).Output()
	require.NoError(b, err)
	return strings.TrimSpace(string(out)), time.Since(began)
}

func baseline(b *testing.B, args ...string) (times drill.Samples) {
	for range samples {
		_, took := dockerCLI(b, args...)
		times = append(times, took)
	}
	return times
}

func labImage(b *testing.B, s drill.Subject) string {
	image, err := s.Provider.(*docker.Provider).Image(b.Context())
	require.NoError(b, err)
	return image
}

func report(b *testing.B, name string, measured drill.Samples, against string, base drill.Samples) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(measured.Median().Seconds()*1000, name+"-ms")
	b.ReportMetric(base.Median().Seconds()*1000, against+"-ms")
	b.ReportMetric(measured.Median().Seconds()/base.Median().Seconds(), name+"/"+against)
}

// The target is warm/T0 of at most 0.1, where T0 is `docker run --rm IMAGE true`.
func BenchmarkFirstCommand(b *testing.B) {
	subject := onDocker(b, "hardened")
	image := labImage(b, subject)
	for b.Loop() {
		t0 := baseline(b, "run", "--rm", image, "true")
		latency, err := subject.Latency(b.Context(), samples)
		require.NoError(b, err)
		report(b, "warm", latency.Warm, "T0", t0)
		report(b, "cold", latency.Cold, "T0", t0)
	}
}

// The target is api/exec of at most 0.25, where exec is `docker exec CONTAINER true`.
func BenchmarkCommandOverTheAPI(b *testing.B) {
	subject := onDocker(b, "hardened")
	container, _ := dockerCLI(b, "run", "--rm", "--detach", "--network", "none", labImage(b, subject), "sleep", "600")
	defer dockerCLI(b, "rm", "--force", container)
	for b.Loop() {
		base := baseline(b, "exec", container, "true")
		times, err := subject.APILatency(b.Context(), 3*samples)
		require.NoError(b, err)
		report(b, "api", times, "exec", base)
	}
}
