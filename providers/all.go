// Package providers lists every provider. Each lives in a package of its own,
// so a harness that needs one does not link the others.
package providers

import (
	"blastlab/engine"
	"blastlab/providers/docker"
	"blastlab/providers/e2b"
	"blastlab/providers/firecracker"
	"blastlab/providers/modal"
	"blastlab/providers/native"
	"blastlab/providers/none"
	"blastlab/providers/qemu"
)

// Options are the user's choices that affect providers.
type Options struct {
	// AllowHostAccess lets a provider start a container with part of the host in it.
	AllowHostAccess bool
}

// All returns every provider, weakest isolation first. It does no I/O.
func All(o Options) []engine.Provider {
	return []engine.Provider{
		none.New(),
		native.New(),
		docker.New(),
		docker.NewDinD(o.AllowHostAccess),
		docker.NewGVisor(),
		qemu.New(),
		firecracker.New(),
		e2b.New(),
		modal.New(),
	}
}
