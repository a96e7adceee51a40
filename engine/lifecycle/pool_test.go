package lifecycle_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/stretchr/testify/require"

	"blastlab/engine"
	"blastlab/engine/lifecycle"
)

func TestAPoolRefillsAndNeverHandsOnAUsedSandbox(t *testing.T) {
	t.Parallel()
	r := open(t, lifecycle.Options{}, warm(1))
	seen := map[string]bool{}
	for i := range 4 {
		require.NoError(t, r.WaitWarm(t.Context()))
		s := r.acquire(lifecycle.Request{Tenant: fmt.Sprint("tenant", i%2)})
		info := s.Info()
		if !info.Warm || seen[info.Instance] {
			t.Errorf("sandbox %d: warm %t, seen before %t", i, info.Warm, seen[info.Instance])
		}
		seen[info.Instance] = true
		if residue := sh(t, s, "ls -A /workspace; ls -A /tmp; echo secret > left; echo secret > /tmp/left"); residue != "" {
			t.Errorf("sandbox %d holds %q", i, residue)
		}
		assert.EqualValues(t, "secret\n", sh(t, s, "cat left"))
		if _, err := r.Lookup("stranger", s.ID()); !errors.Is(err, lifecycle.ErrNotFound) {
			t.Errorf("a stranger's lookup: %v", err)
		}
		require.NoError(t, s.Release(t.Context()))
		if _, _, err := try(t.Context(), s, "true"); !errors.Is(err, lifecycle.ErrReleased) {
			t.Errorf("a call after release: %v", err)
		}
	}
	if r.Usage("tenant0").Sandboxes != 2 || r.Usage(lifecycle.PoolTenant).Running == 0 {
		t.Errorf("tenant %+v, pool %+v", r.Usage("tenant0"), r.Usage(lifecycle.PoolTenant))
	}
}

func TestNothingLeadsBackToWarm(t *testing.T) {
	for _, state := range []lifecycle.State{
		lifecycle.Ready, lifecycle.Busy, lifecycle.Suspended, lifecycle.Crashed, lifecycle.Recovering, lifecycle.Failed, lifecycle.Destroyed,
	} {
		if state.CanBecome(lifecycle.Warm) || state.CanBecome(lifecycle.Starting) {
			t.Errorf("%s can go back", state)
		}
	}
}

func TestAPoolOutlastsDeathsAndAFailingProvider(t *testing.T) {
	t.Parallel()
	r := open(t, lifecycle.Options{MaxSandboxes: 1}, warm(1))
	require.NoError(t, r.WaitWarm(t.Context()))
	r.provider.broken.Store(true)
	// The manager may remove it before the kill has finished, which is then an error.
	_ = r.provider.alive()[0].(engine.Killer).Kill(t.Context())
	r.await(nil, errBroken.Error())
	if _, err := r.Acquire(t.Context(), lifecycle.Request{Tenant: "a"}); !errors.Is(err, errBroken) {
		t.Errorf("err = %v", err)
	}
	r.provider.broken.Store(false)
	for deadline := time.Now().Add(patience); r.WaitWarm(t.Context()) != nil && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	if s := r.acquire(lifecycle.Request{}); !s.Info().Warm {
		t.Error("the pool did not refill")
	}
	if _, err := r.Acquire(t.Context(), lifecycle.Request{Tenant: "b"}); !errors.Is(err, lifecycle.ErrFull) {
		t.Errorf("past MaxSandboxes: %v", err)
	}
}

func TestAClassCannotShareAWritableFolder(t *testing.T) {
	c := class()
	c.Spec.Mounts = append(c.Spec.Mounts, engine.Mount{Kind: engine.MountHost, Source: t.TempDir(), Target: "/data"})
	_, err := lifecycle.New(t.Context(), nil, lifecycle.Options{Classes: []lifecycle.Class{c}})
	if !strings.Contains(wantError[*engine.InputError](t, err).Cause, "/data") {
		t.Error(err)
	}
}

func TestAnIdleSandboxIsSuspendedAndResumed(t *testing.T) {
	t.Parallel()
	r := open(t, lifecycle.Options{SuspendAfter: 50 * time.Millisecond})
	s := r.acquire(lifecycle.Request{})
	sh(t, s, "echo kept > /tmp/note; sleep 0.2")
	for deadline := time.Now().Add(patience); s.Info().State != lifecycle.Suspended && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	before := s.Info().Usage
	time.Sleep(50 * time.Millisecond)
	if after := s.Info().Usage; after.Running != before.Running || after.Suspended <= before.Suspended {
		t.Errorf("while suspended, usage went from %+v to %+v", before, after)
	}
	assert.EqualValues(t, "kept\n", sh(t, s, "cat /tmp/note"))
	r.await(s, "resumed")
}

func TestAnInsideSandboxStaysRunningUntilItExpires(t *testing.T) {
	t.Parallel()
	r := open(t, lifecycle.Options{SuspendAfter: time.Millisecond, ExpireAfter: 2 * time.Second}, func(c *lifecycle.Class) { c.Architecture = engine.Inside })
	s := r.acquire(lifecycle.Request{})
	if err := s.Suspend(t.Context()); !errors.Is(err, lifecycle.ErrUnsupported) || s.Info().NoSuspend != err.Error() {
		t.Errorf("err = %v", err)
	}
	r.await(s, "loop runs inside")
	if e := r.await(s, "expired"); e.From != lifecycle.Ready {
		t.Errorf("it expired while %s", e.From)
	}
	if _, err := r.Lookup("a", s.ID()); !errors.Is(err, lifecycle.ErrNotFound) {
		t.Errorf("after expiry: %v", err)
	}
}

func TestLifetimeEndsACallAndExpiryDoesNot(t *testing.T) {
	t.Parallel()
	r := open(t, lifecycle.Options{ExpireAfter: time.Second, Lifetime: 2 * time.Second})
	_, _, err := try(t.Context(), r.acquire(lifecycle.Request{}), "sleep 50")
	if !errors.Is(err, lifecycle.ErrReleased) || !strings.Contains(err.Error(), "lifetime") {
		t.Errorf("err = %v", err)
	}
}

// Whatever is done to a sandbox at once, each caller gets an answer that is
// documented, and the rig finds a sound log and no leak.
func TestEverythingAtOnce(t *testing.T) {
	t.Parallel()
	r := open(t, lifecycle.Options{SuspendAfter: 5 * time.Millisecond, Tick: 20 * time.Millisecond}, warm(1))
	s := r.acquire(lifecycle.Request{Recovery: lifecycle.Restore})
	first, err := s.Snapshot(t.Context())
	require.NoError(t, err)
	var clients sync.WaitGroup
	for client := range uint64(6) {
		clients.Go(func() {
			random := rand.New(rand.NewPCG(client, 1))
			for range 12 {
				ctx, cancel := context.WithTimeout(t.Context(), patience)
				var err error
				switch random.IntN(10) {
				case 0:
					// Killing what a recovery is replacing may fail in the provider's own words.
					_ = s.Crash(ctx)
				case 1:
					_ = s.Suspend(ctx)
				case 2:
					err = s.Restore(ctx, first.ID)
				case 3:
					err = s.SetRecovery(ctx, lifecycle.Policies()[random.IntN(3)])
				case 4:
					time.AfterFunc(time.Duration(random.IntN(20))*time.Millisecond, cancel)
					fallthrough
				default:
					_, _, err = try(ctx, s, "echo x >> log")
				}
				cancel()
				if _, crashed := errors.AsType[*lifecycle.CrashError](err); err != nil && !crashed && !errors.Is(err, context.Canceled) {
					t.Errorf("client %d: %v", client, err)
				}
			}
		})
	}
	clients.Wait()
}

func TestCloseEndsCalls(t *testing.T) {
	t.Parallel()
	r := open(t, lifecycle.Options{}, warm(2))
	s := r.acquire(lifecycle.Request{})
	_, err := s.Exec(t.Context(), lifecycle.Call{Command: hanging("true", func() { _ = r.Close(context.Background()) })})
	assert.ErrorIs(t, err, lifecycle.ErrClosed)
	if _, err := r.Acquire(t.Context(), lifecycle.Request{Tenant: "a"}); !errors.Is(err, lifecycle.ErrClosed) {
		t.Errorf("a request after Close: %v", err)
	}
}
