//go:build !linux

package native

import (
	"context"
	"runtime"

	"blastlab/engine"
)

// host has nothing to learn of a system without namespaces.
type host struct{}

func (host) unavailable() error {
	return &engine.UnavailableError{
		Provider: id, Cause: "namespaces are a feature of Linux, and this is " + runtime.GOOS,
		Cure: "install Docker Desktop or Colima and use --provider docker",
	}
}

func (host) removeFolder(_ context.Context, _ string, remove func() error) error { return remove() }

// Check implements engine.Provider.
func (p *Provider) Check(context.Context) (engine.Environment, error) {
	return engine.Environment{}, p.host.unavailable()
}

// Start implements engine.Provider.
func (p *Provider) Start(context.Context, engine.Spec) (engine.Sandbox, error) {
	return nil, p.host.unavailable()
}
