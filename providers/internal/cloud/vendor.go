// Package cloud is what the hosted providers share. [New] turns a [Vendor],
// which can rent a machine and run a process on it, into an engine.Provider
// that puts the probe there and never leaves a machine running.
package cloud

import (
	"context"
	"io"
	"time"

	"blastlab/engine"
)

// Vendor is a service that rents out Linux machines on amd64. The text of its
// errors is shown to the user, so it must be free of credentials.
type Vendor interface {
	// Info need not list the flags that Provider applies inside the machine.
	Info() engine.ProviderInfo
	// Account reads the local credentials and sends nothing. Without usable
	// ones it returns an *engine.UnavailableError.
	Account() (Account, error)
	// Refuses says why the vendor cannot apply a resource flag that is on in
	// limits, or returns "" when Create will apply it.
	Refuses(flagID string, limits engine.Limits) string
	// Create rents a machine. It wraps ErrInDoubt when it fails and a machine
	// may exist all the same.
	Create(ctx context.Context, order Request) (Machine, error)
	// List returns the living machines that have all of these labels.
	List(ctx context.Context, labels Labels) ([]Listing, error)
	// Kill ends a machine. One that is already gone is no error.
	Kill(ctx context.Context, id string) error
	// Close drops the vendor's connections. A later call makes new ones.
	Close()
}

// Account is the local side of a vendor's set-up.
type Account struct {
	// Engine names the vendor's runtime, for reports.
	Engine  string
	Secrets Secrets
}

// Request is what to rent.
type Request struct {
	Labels Labels
	// Lifetime is positive, and in whole seconds.
	Lifetime time.Duration
	Offline  bool
	Limits   engine.Limits
}

// Labels are kept by the vendor with a machine. Names and values hold only
// letters, digits and dashes.
type Labels map[string]string

// Listing is one machine that a vendor has running.
type Listing struct {
	ID     string
	Labels Labels
}

// Machine is one rented machine, with a Debian-like userland.
type Machine interface {
	ID() string
	// Upload writes a file as root.
	Upload(ctx context.Context, path string, content []byte) error
	// Run starts a process as root, with env added to its environment. The
	// context bounds the start alone.
	Run(ctx context.Context, args []string, env map[string]string, stderr io.Writer) (Process, error)
}

// Process is a remote process. Read gives its standard output, and ends only
// once its standard error has been copied. Each Write is one round trip to its
// standard input. Close lets go of the process, and unblocks Read.
type Process = io.ReadWriteCloser

// createGrace is how long a request to create goes on after it was cancelled.
const createGrace = 3 * time.Second

// WithGracePeriod returns a context that ends a little later than ctx. A request that
// creates a machine runs under it, since only its reply says what to destroy.
func WithGracePeriod(ctx context.Context) (context.Context, context.CancelFunc) {
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(createGrace, cancel) })
	return longer, func() {
		stop()
		cancel()
	}
}
