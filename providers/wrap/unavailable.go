//go:build !linux

package wrap

import (
	"context"
	"runtime"

	"blastlab/engine"
)

func (p *Provider) unavailable() error {
	return &engine.UnavailableError{
		Provider: p.options.ID, Cause: "it needs Linux namespaces to put decoys over your files, and this is " + runtime.GOOS,
		Cure: "run blastlab on Linux",
	}
}

// Check implements engine.Provider.
func (p *Provider) Check(context.Context) (engine.Environment, error) {
	return engine.Environment{}, p.unavailable()
}

func (p *Provider) startWrapped(context.Context, engine.Spec) (engine.Sandbox, error) {
	return nil, p.unavailable()
}

func (p *Provider) startUnwrapped(context.Context, engine.Spec) (engine.Sandbox, error) {
	return nil, p.unavailable()
}
