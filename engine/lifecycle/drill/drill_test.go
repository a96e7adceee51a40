package drill_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stretchr/testify/require"

	"blastlab/assets"
	"blastlab/engine"
	"blastlab/engine/lifecycle"
	"blastlab/engine/lifecycle/drill"
	"blastlab/providers/docker"
	"blastlab/providers/docker/dockertest"
	"blastlab/providers/native"
	"blastlab/providers/none"
	"blastlab/providers/providertest"
	_ "blastlab/scenarios/probe/reexec"
)

func TestMain(m *testing.M) { os.Exit(dockertest.Main(m)) }

func onDocker(t testing.TB, profile string) drill.Subject {
	t.Helper()
	dockertest.Use(t)
	return subjectOn(t, docker.New(), profile)
}

var quickestID = providertest.Quickest(native.New())

// onQuickest is for a test that any full sandbox will serve.
func onQuickest(t testing.TB, profile string) drill.Subject {
	t.Helper()
	if quickestID() == "docker" {
		return onDocker(t, profile)
	}
	return subjectOn(t, native.New(), profile)
}

func subjectOn(t testing.TB, provider engine.Provider, profile string) drill.Subject {
	t.Helper()
	t.Cleanup(func() { require.NoError(t, provider.Close(context.Background())) })
	source, err := fs.ReadFile(assets.Profiles(), profile+".toml")
	require.NoError(t, err)
	config, err := engine.ParseProfile(profile, string(source))
	require.NoError(t, err)
	return drill.Subject{Provider: provider, Config: config}
}

func TestAThirtyStepTaskKilledAtStepFifteen(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		plan                    drill.CrashPlan
		done, executed, missing int
		resumed                 []int
	}{
		{drill.CrashPlan{Policy: lifecycle.Restore}, 30, 31, 0, []int{15}},
		{drill.CrashPlan{Policy: lifecycle.Restore, Every: 10}, 30, 35, 0, []int{11}},
		{drill.CrashPlan{Policy: lifecycle.Retry}, 30, 31, 14, []int{15}},
		{drill.CrashPlan{Policy: lifecycle.Fail}, 14, 15, 30, nil},
	} {
		t.Run(string(c.plan.Policy), func(t *testing.T) {
			t.Parallel()
			r, err := onQuickest(t, "hardened").Recovery(t.Context(), c.plan)
			require.NoError(t, err)
			if r.Done != c.done || r.Executed != c.executed || len(r.Missing) != c.missing || len(r.Duplicated) > 0 || !slices.Equal(r.Resumed, c.resumed) {
				t.Errorf("got %#v", r)
			}
			if reported := strings.Contains(r.Crash, "crashed"); r.Finished == reported || r.Finished != (c.done == 30) {
				t.Errorf("finished %t, crash %q", r.Finished, r.Crash)
			}
		})
	}
}

func TestASuspendedSandboxUsesNoCPU(t *testing.T) {
	t.Parallel()
	r, err := onDocker(t, "hardened").Suspension(t.Context())
	require.NoError(t, err)
	if r.Refused != "" || r.BusyCPU == 0 || r.SuspendedCPU != 0 || !r.FilesKept {
		t.Errorf("got %#v", r)
	}
}

func TestTheReport(t *testing.T) {
	t.Parallel()
	report, err := onQuickest(t, "inside").Run(t.Context(), drill.Selection{Names: []string{"suspend", "idle", "quota"}})
	require.NoError(t, err)
	var out strings.Builder
	require.NoError(t, report.WriteText(&out))
	for _, want := range []string{"not suspended: its agent's loop runs inside it", "left alone, it was destroyed;", "5 ran", "per-call 0.001000 USD"} {
		assert.Containsf(t, out.String(), want, "no %q in\n%s", want, &out)
	}
}

func TestTheConsole(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	c, err := onDocker(t, "careless").Open(ctx)
	require.NoError(t, err)
	defer func() { require.NoError(t, c.Close(ctx)) }()
	info, err := c.Request(ctx, true)
	require.NoError(t, err)
	var got []int
	for _, policy := range []lifecycle.Policy{lifecycle.Restore, lifecycle.Restore, lifecycle.Retry} {
		require.NoError(t, c.SetPolicy(ctx, policy))
		require.NoError(t, c.Idle(ctx, info.ID))
		require.NoError(t, c.Crash(ctx, info.ID))
		lines, err := c.Call(ctx, info.ID)
		require.NoError(t, err)
		got = append(got, lines)
	}
	if view := c.View(); !slices.Equal(got, []int{1, 2, 1}) || len(view.Latency.Cold) != 1 || view.Sandboxes[0].Crashes != 3 || view.Usage.Calls != 4 {
		t.Errorf("lines %v, view %+v", got, view)
	}
	require.NoError(t, c.Release(ctx, info.ID))
}

func TestThereIsNoDrillWithoutASandbox(t *testing.T) {
	_, err := drill.Subject{Provider: none.New()}.Open(t.Context())
	if _, ok := errors.AsType[*engine.UnavailableError](err); !ok {
		t.Errorf("err = %v", err)
	}
}

func TestLatenciesAreSampled(t *testing.T) {
	t.Parallel()
	subject := onQuickest(t, "hardened")
	latency, err := subject.Latency(t.Context(), 1)
	require.NoError(t, err)
	times, err := subject.APILatency(t.Context(), 2)
	require.NoError(t, err)
	if len(latency.Cold) != 1 || len(latency.Warm) != 1 || len(times) != 2 {
		t.Errorf("got %#v and %v", latency, times)
	}
}
