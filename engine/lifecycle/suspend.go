package lifecycle

import (
	"context"
	"fmt"
	"time"

	"blastlab/engine"
)

// Suspend freezes the sandbox once its calls have ended. The next call resumes
// it. If it cannot be frozen, the error wraps ErrUnsupported and says why.
func (s *Sandbox) Suspend(ctx context.Context) error {
	ctx, stop := s.during(ctx)
	defer stop(nil)
	if err := s.turns.Acquire(ctx, allTurns); err != nil {
		return context.Cause(ctx)
	}
	defer signal(s.changed)
	defer s.turns.Release(allTurns)
	return s.suspend("on request")
}

func (s *Sandbox) pauser(current *instance) (engine.Pauser, error) {
	if s.pool.class.Architecture == engine.Inside {
		return nil, unsupported("its agent's loop runs inside it, so freezing it would freeze what must wake it")
	}
	pauser, ok := current.box.Sandbox().(engine.Pauser)
	if !ok {
		return nil, unsupported(fmt.Sprintf("provider %s cannot freeze a sandbox here", s.m.provider.Info().ID))
	}
	return pauser, nil
}

// suspend needs all the turns.
func (s *Sandbox) suspend(why string) error {
	current, err := s.current()
	if err != nil || s.Info().State == Suspended {
		return err
	}
	pauser, err := s.pauser(current)
	if err != nil {
		return err
	}
	// Not a caller's context: a pause that was abandoned would leave the state unknown.
	ctx, cancel := context.WithTimeout(s.life, providerTimeout)
	defer cancel()
	s.meter(ctx)
	if err := pauser.Pause(ctx); err != nil {
		_ = pauser.Resume(ctx)
		return fmt.Errorf("suspend: %w", err)
	}
	s.move(Suspended, why)
	return nil
}

// resume needs all the turns. A sandbox that will not wake has crashed.
func (s *Sandbox) resume(current *instance) {
	ctx, cancel := context.WithTimeout(context.Background(), providerTimeout)
	defer cancel()
	began := time.Now()
	pauser, err := s.pauser(current)
	if err == nil {
		err = pauser.Resume(ctx)
	}
	if err != nil {
		s.noteCrash(current, "it could not be resumed: "+err.Error())
		return
	}
	s.move(Ready, fmt.Sprintf("resumed in %s", brief(time.Since(began))))
}
