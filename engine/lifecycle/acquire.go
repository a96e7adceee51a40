package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"blastlab/engine"
)

// Request asks for a sandbox. Only Tenant is required.
type Request struct {
	Tenant string
	Class  string
	// Recovery defaults to Fail.
	Recovery Policy
	// Caps lower the class's. Such a sandbox does not come from the pool.
	Caps Caps
	// Tokens is the sandbox's own budget for ReportTokens. Zero means none.
	Tokens int64
	// Cold passes the pool by.
	Cold bool
}

// Acquire returns a sandbox that nobody has used: a warm one if there is one,
// and otherwise a new one. It is the tenant's until it is released or expires.
func (m *Manager) Acquire(ctx context.Context, r Request) (*Sandbox, error) {
	asked := time.Now()
	p, err := m.poolOf(r.Class)
	if err != nil {
		return nil, err
	}
	if r.Recovery, err = ParsePolicy(string(cmp.Or(r.Recovery, Fail))); err != nil {
		return nil, err
	}
	if r.Tenant == PoolTenant || r.Tokens < 0 {
		return nil, &engine.InputError{Cause: "a request needs a tenant, and a token budget that is not negative"}
	}
	limits, err := r.Caps.within(p.class.Spec.Limits)
	if err != nil {
		return nil, err
	}
	if err := m.reserve(r.Tenant); err != nil {
		return nil, err
	}
	if !r.Cold && limits == p.class.Spec.Limits {
		for s := p.take(); s != nil; s = p.take() {
			if s.lease(r, asked) {
				return s, nil
			}
		}
	}
	s, err := m.start(ctx, p, limits, r.Tenant)
	if err != nil {
		return nil, err
	}
	if !s.lease(r, asked) {
		s.end(ErrReleased)
		return nil, cmp.Or(context.Cause(m.life), errors.New("the sandbox died as soon as it had started"))
	}
	return s, nil
}

func (m *Manager) poolOf(class string) (*pool, error) {
	i := slices.IndexFunc(m.pools, func(p *pool) bool { return class == "" || p.class.Name == class })
	if i < 0 {
		return nil, &engine.InputError{Cause: fmt.Sprintf("there is no class of sandbox called %q", class)}
	}
	return m.pools[i], nil
}

// reserve takes a place for a sandbox, which forget gives back.
func (m *Manager) reserve(tenant string) error {
	if err := m.admission(tenant)(m.ledger.total(tenant)); err != nil {
		return err
	}
	limit := m.Quota(tenant).Sandboxes
	m.mu.Lock()
	defer m.mu.Unlock()
	total := 0
	for _, n := range m.held {
		total += n
	}
	switch {
	case m.life.Err() != nil:
		return ErrClosed
	case limit > 0 && m.held[tenant] >= limit:
		return overCount("tenant "+tenant, "sandboxes", m.held[tenant], limit)
	case total >= m.options.MaxSandboxes:
		return ErrFull
	}
	m.held[tenant]++
	return nil
}

func (m *Manager) forget(id, tenant string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.sandboxes, id)
	if m.held[tenant]--; m.held[tenant] <= 0 {
		delete(m.held, tenant)
	}
}

// start returns a sandbox that is running and still in state Starting. If it
// fails, the tenant's place has been given back.
func (m *Manager) start(ctx context.Context, p *pool, limits engine.Limits, tenant string) (*Sandbox, error) {
	s := newSandbox(m, p, limits, tenant)
	// The supervisor cannot destroy the sandbox while this turn is held.
	s.turns.TryAcquire(allTurns)
	m.mu.Lock()
	if m.life.Err() != nil {
		m.mu.Unlock()
		m.forget(s.id, tenant)
		return nil, ErrClosed
	}
	m.sandboxes[s.id] = s
	s.move(Starting, p.class.Name)
	m.workers.Go(s.supervise)
	m.mu.Unlock()

	ctx, stop := s.during(ctx)
	defer stop(nil)
	started, err := s.startInstance(ctx)
	if err != nil {
		s.end(fmt.Errorf("it did not start: %w", err))
		s.turns.Release(allTurns)
		<-s.destroyed
		return nil, err
	}
	s.mu.Lock()
	s.instance = started
	s.mu.Unlock()
	s.turns.Release(allTurns)
	return s, nil
}

// lease gives an unused sandbox to a tenant, unless it has died meanwhile.
func (s *Sandbox) lease(r Request, asked time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.life.Err() != nil || s.state != Warm && s.state != Starting || s.instance.dead() {
		s.end(errors.New("it died before it was used"))
		return false
	}
	s.accountLocked()
	s.tenant = r.Tenant
	s.recovery = r.Recovery
	s.tokenBudget = r.Tokens
	s.usage = Usage{}
	s.warm = s.state == Warm
	s.wait = time.Since(asked)
	s.leased = time.Now()
	s.lastUsed = time.Now()
	s.chargeLocked(Usage{Sandboxes: 1})
	how := "a cold start"
	if s.warm {
		how = "from the warm pool"
	}
	s.moveLocked(Ready, fmt.Sprintf("for %s, %s, in %s", r.Tenant, how, brief(s.wait)))
	return true
}

// brief rounds a duration to about three figures.
func brief(d time.Duration) time.Duration {
	unit := time.Microsecond
	for d >= 1000*unit && unit < time.Second {
		unit *= 10
	}
	return d.Round(unit)
}
