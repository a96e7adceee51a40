package labimage

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"blastlab/engine/store"
	"blastlab/scenarios/probe"
)

const (
	probeVariable = "BLASTLAB_PROBE"
	probePackage  = "cmd/blastlab-probe"
	buildTimeout  = 10 * time.Minute
)

// LocalProbe returns the path of a probe that runs on this machine as it is.
func LocalProbe(ctx context.Context) (string, error) {
	return locate(ctx, runtime.GOOS, runtime.GOARCH)
}

func locate(ctx context.Context, goos, goarch string) (string, error) {
	if path := os.Getenv(probeVariable); path != "" && goos == "linux" {
		if !isFile(path) {
			return "", fmt.Errorf("$%s names %q, which is not a file; point it at a static blastlab-probe, or unset it", probeVariable, path)
		}
		return filepath.Abs(path)
	}
	if self, err := executable(); err == nil {
		// The race detector's memory and threads would distort the resource scenarios.
		if probe.InThisExecutable() && goos == runtime.GOOS && goarch == runtime.GOARCH && (!hasRaceDetector() || findCheckout() == "") {
			return self, nil
		}
	}
	return locateSmall(ctx, goos, goarch)
}

// locateSmall finds or builds the probe that is a program of its own.
func locateSmall(ctx context.Context, goos, goarch string) (string, error) {
	name := fmt.Sprintf("blastlab-probe-%s-%s", goos, goarch)
	if self, err := executable(); err == nil {
		if beside := filepath.Join(filepath.Dir(self), name); isFile(beside) {
			return beside, nil
		}
	}
	if checkout := findCheckout(); checkout != "" {
		// Each checkout has a folder of its own, as two may hold different versions.
		sum := sha256.Sum256([]byte(checkout))
		path, err := filepath.Abs(filepath.Join(store.CacheDir(), "probe", fmt.Sprintf("%x", sum[:6]), name))
		if err != nil {
			return "", err
		}
		return path, build(ctx, checkout, path, goos, goarch)
	}
	return "", fmt.Errorf("there is no probe for %s/%s; put %s from the release archive beside blastlab, or name it in $%s",
		goos, goarch, name, probeVariable)
}

var executable = sync.OnceValues(func() (string, error) {
	path, err := os.Executable()
	if resolved, linkErr := filepath.EvalSymlinks(path); err == nil && linkErr == nil {
		path = resolved
	}
	return path, err
})

func hasRaceDetector() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// findCheckout prefers the sources that this program was built from, whose
// probe is sure to speak its protocol.
func findCheckout() string {
	_, source, _, _ := runtime.Caller(0)
	self, _ := executable()
	return checkoutOf(source, self)
}

// checkoutOf looks in the working directory only under `go run -trimpath`. An
// installed program may be run in a stranger's repository, and must not build it.
func checkoutOf(source, self string) string {
	dirs := []string{filepath.Dir(source)}
	if workDir, err := os.Getwd(); err == nil && strings.Contains(self, "/go-build") {
		dirs = append(dirs, workDir)
	}
	for _, dir := range dirs {
		for ; filepath.IsAbs(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if isFile(filepath.Join(dir, "go.mod")) && isFile(filepath.Join(dir, probePackage, "main.go")) {
				return dir
			}
		}
	}
	return ""
}

// built holds the paths that this process has already brought up to date.
var built sync.Map

func build(ctx context.Context, checkout, path, goos, goarch string) error {
	upToDate := func() bool {
		_, done := built.Load(path)
		return done && isFile(path)
	}
	if upToDate() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, buildTimeout)
	defer cancel()
	lock := flock.New(path + ".lock")
	err := os.MkdirAll(filepath.Dir(path), 0o755)
	if err == nil {
		_, err = lock.TryLockContext(ctx, 20*time.Millisecond)
	}
	if ctx.Err() != nil {
		return fmt.Errorf("waiting for the probe to be built: %w", ctx.Err())
	} else if err != nil {
		return fmt.Errorf("cannot keep the probe in the cache: %w; set BLASTLAB_HOME to a folder you can write", err)
	}
	defer lock.Close()
	if upToDate() {
		return nil
	}
	cmd := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", path, "./"+probePackage)
	cmd.Dir = checkout
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+goarch, "GOFLAGS=")
	cmd.WaitDelay = time.Second
	output, err := cmd.CombinedOutput()
	if ctx.Err() != nil {
		return fmt.Errorf("building the probe: %w", ctx.Err())
	} else if err != nil {
		return fmt.Errorf("cannot build the probe in %s: %w %s; install Go, or name a built probe in $%s",
			checkout, err, bytes.TrimSpace(output), probeVariable)
	}
	built.Store(path, true)
	return nil
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
