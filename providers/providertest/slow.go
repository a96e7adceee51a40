package providertest

import (
	"context"
	"os"
	"sync"
	"testing"

	"blastlab/engine"
)

// SlowVariable names the switch that turns on the slow tests, and moves to Docker
// those that otherwise use the quickest real sandbox.
const SlowVariable = "BLASTLAB_TEST_SLOW"

// Slow skips a test that takes long, unless $BLASTLAB_TEST_SLOW is set.
func Slow(t testing.TB) {
	t.Helper()
	if os.Getenv(SlowVariable) == "" {
		t.Skip("it is slow; set " + SlowVariable + "=1 to run it")
	}
}

// fullVariable names the switch with which CI turns on the tests that a plain run has no time for.
const fullVariable = "BLASTLAB_TEST_FULL"

// Full skips such a test, unless $BLASTLAB_TEST_FULL or $BLASTLAB_TEST_SLOW is set.
func Full(t testing.TB) {
	t.Helper()
	if os.Getenv(fullVariable) == "" && os.Getenv(SlowVariable) == "" {
		t.Skip("it takes a while; set " + fullVariable + "=1 to run it")
	}
}

// Quickest returns a function that names the provider for a test that any full
// sandbox will serve: quick where that can enforce every flag, else "docker".
func Quickest(quick engine.Provider) func() string {
	return sync.OnceValue(func() string {
		if os.Getenv(SlowVariable) != "" || os.Geteuid() != 0 {
			return "docker"
		}
		if environment, err := quick.Check(context.Background()); err != nil || environment.Cgroup == "" {
			return "docker"
		}
		return quick.Info().ID
	})
}
