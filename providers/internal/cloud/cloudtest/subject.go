package cloudtest

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"blastlab/engine"
	"blastlab/providers/internal/cloud"
)

// patience is how long a test waits for something that must happen.
const patience = time.Minute

// Subject is a provider whose vendor is a stand-in.
type Subject struct {
	engine.Provider
	Fleet *Fleet
	// Secret is the provider's credential.
	Secret string
}

// Order returns what the vendor is asked for. It cancels the start between the
// machine's creation and the reply.
func (s Subject) Order(t *testing.T, spec engine.Spec) cloud.Request {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	s.Fleet.Inject(Faults{Created: func() bool { cancel(); return true }})
	if _, err := s.Start(ctx, spec); !errors.Is(err, context.Canceled) {
		t.Fatalf("a cancelled start gave %v", err)
	}
	all := s.Fleet.All()
	return all[len(all)-1].Order
}

// MustStart starts a sandbox, or skips where the stand-in cannot run one.
func (s Subject) MustStart(t *testing.T, spec engine.Spec) engine.Sandbox {
	t.Helper()
	NeedMachines(t, s.Info().ID)
	box, err := s.Start(t.Context(), spec)
	if err != nil {
		t.Fatal(err)
	}
	return box
}

// WantNoneLiving fails if a machine still runs, or if there never was one.
func (s Subject) WantNoneLiving(t *testing.T) {
	t.Helper()
	if made, living := len(s.Fleet.All()), len(s.Fleet.Living(nil)); made == 0 || living > 0 {
		t.Errorf("%d machines were made and %d still run", made, living)
	}
}

// Output runs a command that must succeed, and returns what it printed.
func Output(t *testing.T, box engine.Sandbox, args ...string) string {
	t.Helper()
	var stdout, stderr bytes.Buffer
	exit, err := box.Session().Exec(t.Context(), engine.Command{Args: args, Stdout: &stdout, Stderr: &stderr})
	if err != nil || exit.Code != 0 {
		t.Fatalf("%q: exit %d, %v: %s", args, exit.Code, err, &stderr)
	}
	return stdout.String()
}

// GapNames returns the settings that a sandbox left out, sorted and joined by spaces.
func GapNames(box engine.Sandbox) string {
	var names []string
	for _, gap := range box.Unapplied() {
		names = append(names, gap.Setting)
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

// Compile returns the Spec for some flags.
func Compile(t *testing.T, flags ...string) engine.Spec {
	t.Helper()
	config, err := engine.Config{}.Change(flags, nil)
	if err != nil {
		t.Fatal(err)
	}
	spec, err := config.Compile()
	if err != nil {
		t.Fatal(err)
	}
	return spec
}

// AwaitEnd waits until a sandbox's session has ended and no machine runs.
func (s Subject) AwaitEnd(t *testing.T, box engine.Sandbox) {
	t.Helper()
	for deadline := time.Now().Add(patience); len(s.Fleet.Living(nil)) > 0 && time.Now().Before(deadline); {
		time.Sleep(5 * time.Millisecond)
	}
	s.WantNoneLiving(t)
	if _, err := box.Session().Exec(t.Context(), engine.Command{Args: []string{"true"}}); !errors.Is(err, engine.ErrSandboxGone) {
		t.Errorf("a command gave %v", err)
	}
}
