package cloud

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"blastlab/engine"
	"blastlab/providers/internal/owner"
	"blastlab/providers/localrange"
)

// The labels on every machine. A vendor can filter only by whole values.
const (
	// LabelMark has the value "1".
	LabelMark = "blastlab"
	// LabelOwner names the process that rented the machine.
	LabelOwner = "blastlab-owner"
	// labelStart is unique to one Start, and finds a machine whose id never arrived.
	labelStart = "blastlab-start"
)

const (
	// DefaultLifetime bounds the bill for a sandbox whose lab was killed.
	DefaultLifetime = 10 * time.Minute
	// startTimeout allows for a vendor's first pull of an image, and a slow uplink.
	startTimeout = 5 * time.Minute
	callTimeout  = 30 * time.Second
	listTimeout  = 2 * time.Minute
)

const noRange = "a cloud sandbox cannot reach the range on this machine, so its network is not measured"

// ErrInDoubt marks a failed create that may have made a machine nonetheless.
var ErrInDoubt = errors.New("the outcome is unknown")

var errClosed = errors.New("the provider was closed")

// Provider runs sandboxes at a Vendor.
type Provider struct {
	vendor Vendor
	ranges *localrange.Host

	mu      sync.Mutex
	starts  map[string]*start
	running map[string]*sandbox
	// doubts holds the start labels of creates that failed with ErrInDoubt.
	doubts []string
}

// start is a call of Start that is under way.
type start struct {
	cancel context.CancelCauseFunc
	done   chan struct{}
}

// New returns the provider for a vendor.
func New(vendor Vendor) *Provider {
	return &Provider{
		vendor: vendor, ranges: localrange.FilesOnly(vendor.Info().ID, noRange),
		starts: map[string]*start{}, running: map[string]*sandbox{},
	}
}

// OpenRange opens a range that has decoy files and no sites.
func (p *Provider) OpenRange(services engine.RangeServices) engine.Range {
	return p.ranges.OpenRange(services)
}

// Info describes the provider.
func (p *Provider) Info() engine.ProviderInfo {
	info := p.vendor.Info()
	info.Cloud, info.Slowdown = true, 4
	info.Flags = slices.Concat(commonFlags, info.Flags)
	return info
}

// Check looks at the local credentials, and sends nothing.
func (p *Provider) Check(context.Context) (engine.Environment, error) {
	account, err := p.vendor.Account()
	if err != nil {
		return engine.Environment{}, err
	}
	return engine.Environment{Engine: account.Engine, Notes: []string{
		"sandboxes are billed to your account, and its credentials are first tried when one starts",
		noRange,
	}}, nil
}

// Start rents a machine and starts the probe on it.
func (p *Provider) Start(ctx context.Context, spec engine.Spec) (engine.Sandbox, error) {
	id := owner.NewID()
	ctx, finish := p.begin(ctx, id)
	defer finish()
	account, err := p.vendor.Account()
	if err != nil {
		return nil, err
	}
	// All that can fail locally does so before anything costs money.
	boot, err := newBoot(ctx, spec, account.Secrets)
	if err != nil {
		return nil, err
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	machine, err := p.vendor.Create(ctx, Order{
		Labels:   Labels{LabelMark: "1", LabelOwner: owner.Self(), labelStart: id},
		Lifetime: lifetime(spec),
		Offline:  !spec.Network.Open(),
		Limits:   spec.Limits,
	})
	if errors.Is(err, ErrInDoubt) {
		p.locked(func() { p.doubts = append(p.doubts, id) })
		err = errors.Join(err, p.sweep(context.WithoutCancel(ctx), id))
	}
	if err != nil {
		return nil, withCause(ctx, err)
	}
	box := &sandbox{provider: p, id: machine.ID(), gaps: gaps(p.vendor, spec)}
	p.locked(func() { p.running[box.id] = box })
	session, err := boot.on(ctx, machine)
	if err != nil {
		return nil, errors.Join(withCause(ctx, err), box.Destroy(ctx))
	}
	box.gaps = append(box.gaps, boot.resolverGaps(ctx, session)...)
	box.attach(session)
	if ctx.Err() != nil {
		return nil, errors.Join(context.Cause(ctx), box.Destroy(ctx))
	}
	return box, nil
}

// begin gives a start its deadline, and lets Close cancel it and wait for it.
func (p *Provider) begin(ctx context.Context, id string) (_ context.Context, finish func()) {
	ctx, stop := context.WithTimeout(ctx, startTimeout)
	ctx, cancel := context.WithCancelCause(ctx)
	s := &start{cancel: cancel, done: make(chan struct{})}
	p.locked(func() { p.starts[id] = s })
	return ctx, func() {
		stop()
		p.locked(func() { delete(p.starts, id) })
		close(s.done)
	}
}

// withCause lets errors.Is see a cancellation that a vendor's client has hidden.
func withCause(ctx context.Context, err error) error {
	if cause := context.Cause(ctx); cause != nil && !errors.Is(err, cause) {
		return fmt.Errorf("%w: %w", cause, err)
	}
	return err
}

func lifetime(spec engine.Spec) time.Duration {
	if spec.Lifetime <= 0 {
		return DefaultLifetime
	}
	return (spec.Lifetime + time.Second - 1).Truncate(time.Second)
}

// sweep kills whatever one start has made.
func (p *Provider) sweep(ctx context.Context, startID string) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	machines, err := p.vendor.List(ctx, Labels{labelStart: startID})
	for _, m := range machines {
		if m.Labels[labelStart] == startID {
			err = errors.Join(err, p.vendor.Kill(ctx, m.ID))
		}
	}
	if err != nil {
		return p.stillRunning("a sandbox", err)
	}
	return nil
}

func (p *Provider) stillRunning(what string, err error) error {
	return fmt.Errorf("%s may still be running: %w; it ends with its lifetime, or with `blastlab clean --provider %s`",
		what, err, p.vendor.Info().ID)
}

// Close ends the starts under way, and destroys every sandbox.
func (p *Provider) Close(ctx context.Context) error {
	var starts []*start
	p.locked(func() { starts = slices.Collect(maps.Values(p.starts)) })
	for _, s := range starts {
		s.cancel(errClosed)
	}
	for _, s := range starts {
		<-s.done
	}
	var jobs []func() error
	p.locked(func() {
		for _, box := range p.running {
			jobs = append(jobs, func() error { return box.Destroy(ctx) })
		}
		// A machine that was being made can appear after the first sweep for it.
		for _, id := range p.doubts {
			jobs = append(jobs, func() error { return p.sweep(context.WithoutCancel(ctx), id) })
		}
		p.doubts = nil
	})
	errs := make([]error, len(jobs))
	var all sync.WaitGroup
	for i, job := range jobs {
		all.Go(func() { errs[i] = job() })
	}
	all.Wait()
	p.vendor.Close()
	return errors.Join(append(errs, p.ranges.Close(ctx))...)
}

func (p *Provider) locked(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f()
}
