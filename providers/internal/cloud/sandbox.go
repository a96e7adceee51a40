package cloud

import (
	"context"
	"slices"
	"sync"

	"blastlab/engine"
)

// sandbox is a rented machine with the probe on it.
type sandbox struct {
	provider *Provider
	id       string
	gaps     []engine.Gap
	// session is nil if the probe never answered.
	session *engine.Session

	mu   sync.Mutex
	gone bool
}

func (s *sandbox) ID() string               { return s.id }
func (s *sandbox) Session() *engine.Session { return s.session }
func (s *sandbox) Unapplied() []engine.Gap  { return slices.Clone(s.gaps) }

// endWithSession destroys a machine that can no longer be reached, which would
// go on costing money.
func (s *sandbox) endWithSession() {
	<-s.session.Done()
	// On failure the sandbox stays listed, and Destroy or Close tries again.
	_ = s.Destroy(context.Background())
}

// Kill crashes the sandbox, which at a vendor is the same as destroying it.
func (s *sandbox) Kill(ctx context.Context) error { return s.Destroy(ctx) }

// Destroy goes through even when ctx has ended, as that is when it matters most.
func (s *sandbox) Destroy(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.gone {
		return nil
	}
	if s.session != nil {
		_ = s.session.Close()
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
	defer cancel()
	if err := s.provider.vendor.Kill(ctx, s.id); err != nil {
		return s.provider.stillRunning("sandbox "+s.id, err)
	}
	s.gone = true
	s.provider.running.Forget(s)
	return nil
}
