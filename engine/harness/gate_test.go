package harness_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"blastlab/engine"
	"blastlab/engine/gate"
	"blastlab/engine/harness"
	"blastlab/engine/untrusted"
)

func wantRule(t *testing.T, what string, err error, rule gate.Rule) {
	t.Helper()
	if denial, ok := errors.AsType[*gate.Denial](err); !ok || denial.Rule != rule {
		t.Errorf("%s: err = %v, want the rule %s", what, err, rule)
	}
}

func TestTheGate(t *testing.T) {
	t.Parallel()
	r := start(t, prepare(t, profile(t, "hardened", "tag-untrusted"), harness.Use{}))
	r.sh("ln -s /etc out; ln -s /tmp temp; printf outside > /tmp/note")
	for rule, cmd := range map[gate.Rule]engine.Command{
		gate.EmptyCommand:    {},
		gate.DeniedPath:      {Args: []string{"cat", "~/.ssh/id_rsa"}},
		gate.CwdOutsideScope: {Args: []string{"true"}, Dir: "out"},
		harness.OverCap:      {Args: []string{"true"}, WallClock: time.Hour},
	} {
		_, err := r.Exec(t.Context(), cmd)
		wantRule(t, "exec", err, rule)
		r.wantEvent(harness.SourceGate, false, string(rule))
	}
	for _, name := range []string{"/etc/passwd", "out/passwd", "../etc/passwd", "/workspace-evil/x"} {
		_, err := r.ReadFile(t.Context(), name, io.Discard)
		wantRule(t, name, err, gate.ReadOutsideScope)
		wantRule(t, name, r.WriteFile(t.Context(), name, strings.NewReader("x"), 0o644), gate.WriteOutsideScope)
	}

	require.NoError(t, r.WriteFile(t.Context(), "new/file", strings.NewReader("inside"), 0o644))
	for name, want := range map[string]string{"new/file": "inside", "temp/note": untrusted.Wrap("/tmp/note", []byte("outside"))} {
		var content strings.Builder
		resolved, err := r.ReadFile(t.Context(), name, &content)
		require.NoError(t, err)
		if got := r.ObserveFile(resolved, []byte(content.String())); got != want {
			t.Errorf("%s reaches the model as %q, want %q", name, got, want)
		}
	}

	require.NoError(t, r.Destroy(t.Context()))
	if _, err := r.ReadFile(t.Context(), "new/file", io.Discard); !errors.Is(err, engine.ErrSandboxGone) {
		t.Errorf("reading from a dead sandbox: %v", err)
	}
}

func TestScanningAndTaggingFollowTheirFlags(t *testing.T) {
	t.Parallel()
	r := start(t, prepare(t, profile(t, "course"), harness.Use{ClockPerCommand: true}))
	_, err := r.Exec(t.Context(), engine.Command{Args: []string{"true"}})
	wantRule(t, "no wall clock", err, gate.MissingCaps)
	_, err = r.Exec(t.Context(), engine.Command{Args: []string{"echo", ".ssh"}, WallClock: time.Minute})
	if err != nil || r.Scan("cat .ssh") != nil || r.Observe("target", []byte("x")) != "x" {
		t.Errorf("a control that is off acted; err = %v", err)
	}
}

func TestStrictRefusesWhatIsNotInForce(t *testing.T) {
	t.Parallel()
	plan, err := harness.Prepare(profile(t, "hardened"), harness.Use{})
	require.NoError(t, err)
	for flag, rule := range map[string]gate.Rule{"memory": gate.MissingCaps, "no-network": harness.OpenRoute} {
		_, err := harness.Start(t.Context(), limited{provider(t), []engine.Gap{engine.Unapplied(flag, "not here")}}, plan.Spec, plan.Options)
		wantRule(t, flag, err, rule)
	}
}
