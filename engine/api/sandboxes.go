package api

import (
	"net/http"
	"time"

	"blastlab/engine"
	"blastlab/engine/lifecycle"
)

type createRequest struct {
	Profile     string           `json:"profile"`
	Recovery    lifecycle.Policy `json:"recovery"`
	TokenBudget int64            `json:"token_budget"`
	capsRequest
}

type sandboxReply struct {
	ID          string           `json:"id"`
	Profile     string           `json:"profile"`
	State       lifecycle.State  `json:"state"`
	Created     time.Time        `json:"created"`
	Warm        bool             `json:"warm"`
	Recovery    lifecycle.Policy `json:"recovery"`
	Crashes     int              `json:"crashes"`
	TokenBudget int64            `json:"token_budget,omitempty"`
	NoSuspend   string           `json:"cannot_suspend,omitempty"`
	Unapplied   []engine.Gap     `json:"unapplied"`
	Usage       usageReply       `json:"usage"`
	capsReply
}

type capsReply struct {
	WallClockMS int64   `json:"wall_clock_ms,omitempty"`
	CPUs        float64 `json:"cpus"`
	MemoryMB    int64   `json:"memory_mb"`
}

type profileReply struct {
	ID      string `json:"id"`
	Summary string `json:"summary"`
	capsReply
}

func capsOf(limits engine.Limits) capsReply {
	return capsReply{WallClockMS: limits.WallClock.Milliseconds(), CPUs: limits.CPUs, MemoryMB: limits.Memory >> 20}
}

func (s *Server) describeSandbox(info lifecycle.Info) sandboxReply {
	gaps := append([]engine.Gap{}, info.Unapplied...)
	for i := range gaps {
		gaps[i].Reason = withoutPaths(gaps[i].Reason)
	}
	return sandboxReply{
		ID: info.ID, Profile: info.Class, State: info.State, Created: info.Created, Warm: info.Warm,
		Recovery: info.Recovery, Crashes: info.Crashes, TokenBudget: info.TokenBudget, NoSuspend: withoutPaths(info.NoSuspend),
		Unapplied: gaps, Usage: s.describeUsage(info.Usage), capsReply: capsOf(info.Limits),
	}
}

func (s *Server) listProfiles(x exchange) error {
	var profiles []profileReply
	for _, p := range s.profiles {
		if p.refusal == nil {
			profiles = append(profiles, profileReply{p.config.Name, p.config.Summary, capsOf(p.plan.Spec.Limits)})
		}
	}
	return reply(x.w, http.StatusOK, profiles)
}

func (s *Server) create(x exchange) error {
	request, err := decode[createRequest](x)
	if err != nil {
		return err
	}
	p, err := s.profile(request.Profile)
	if err != nil {
		return err
	}
	caps, err := request.caps()
	if err != nil {
		return err
	}
	if request.TokenBudget < 0 {
		return badRequest("token_budget is negative; leave it out for no budget")
	}
	sandbox, err := s.manager.Acquire(x.Context(), lifecycle.Request{
		Tenant: x.tenant.name, Class: p.config.Name, Recovery: request.Recovery, Caps: caps, Tokens: request.TokenBudget,
	})
	if err != nil {
		return err
	}
	x.w.Header().Set("Location", "/v1/sandboxes/"+sandbox.ID())
	return reply(x.w, http.StatusCreated, s.describeSandbox(sandbox.Info()))
}

func (s *Server) list(x exchange) error {
	sandboxes := []sandboxReply{}
	for _, info := range s.manager.List(x.tenant.name) {
		// One that is starting has not been handed over yet.
		if info.State != lifecycle.Starting {
			sandboxes = append(sandboxes, s.describeSandbox(info))
		}
	}
	return reply(x.w, http.StatusOK, sandboxes)
}

func (s *Server) show(x exchange, sandbox *lifecycle.Sandbox) error {
	return reply(x.w, http.StatusOK, s.describeSandbox(sandbox.Info()))
}

func release(x exchange, sandbox *lifecycle.Sandbox) error {
	return noContent(x.w, sandbox.Release(x.Context()))
}

func (s *Server) suspend(x exchange, sandbox *lifecycle.Sandbox) error {
	if err := sandbox.Suspend(x.Context()); err != nil {
		return err
	}
	return s.show(x, sandbox)
}

func (s *Server) events(x exchange, sandbox *lifecycle.Sandbox) error {
	events := []lifecycle.Event{}
	for _, e := range s.manager.Events() {
		if e.Sandbox == sandbox.ID() {
			// The manager's own numbers would tell how busy other tenants are.
			e.Seq = uint64(len(events) + 1)
			// A call or a decision names the tenant's own paths.
			if e.Kind != lifecycle.EventCall && e.Kind != lifecycle.EventDecision {
				e.Text = withoutPaths(e.Text)
			}
			events = append(events, e)
		}
	}
	return reply(x.w, http.StatusOK, events)
}
