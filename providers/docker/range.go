package docker

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"

	"blastlab/engine"
)

// labRange is up to three containers, each of which only carries traffic to
// the engine's services:
//
//	host    on the host's network   the decoy disk; the operator's service, on gateway addresses
//	world   on the open network     the outside and its resolver, published on that network's
//	                                gateway; and the neighbour, on each network that asks
//	target  on a network of its own an engagement's target, published on that network's gateway
//
// Published ports are what makes the outside a fair test: any ordinary network
// reaches them and an internal one does not, whereas a container's own address
// is out of reach from every other network, with or without a flag.
type labRange struct {
	provider *Provider
	services engine.RangeServices
	tasks    *tasks

	hostContainer lazy[*hostContainer]
	world, target lazy[*siteContainer]
	// hostSites is keyed by gateway, and neighbours by network name.
	hostSites  lazyMap[netip.Addr, netip.AddrPort]
	neighbours lazyMap[string, netip.AddrPort]

	mu      sync.Mutex
	objects []object
}

// OpenRange returns a range whose parts are built when first asked for.
func (p *Provider) OpenRange(services engine.RangeServices) engine.Range {
	return &labRange{provider: p, services: services, tasks: newTasks(p.tasks)}
}

func (r *labRange) Disk(ctx context.Context) (engine.Disk, error) {
	k, err := r.liveHostContainer(ctx)
	if err != nil {
		return engine.Disk{}, err
	}
	return engine.Disk{Session: k.session, Dir: k.dir}, nil
}

func (r *labRange) Resolver(ctx context.Context) (netip.AddrPort, error) {
	// Once it is known that the port is another's, no sandbox may be sent there.
	if world, built := r.world.peek(); built {
		if _, err := world.address(engine.SiteResolver); err != nil {
			return netip.AddrPort{}, err
		}
	}
	open, err := r.provider.network(ctx, networkKind{})
	if err != nil {
		return netip.AddrPort{}, err
	}
	return netip.AddrPortFrom(open.gateway, dnsPort), nil
}

func (r *labRange) Addresses(ctx context.Context, site engine.Site, from engine.Sandbox) ([]netip.AddrPort, error) {
	var own bridge
	if from != nil {
		s, ok := from.(interface{ private() *sandbox })
		if !ok || s.private().provider != r.provider {
			return nil, fmt.Errorf("sandbox %s was not started by this range's provider", from.ID())
		}
		own = s.private().network
	}
	var address netip.AddrPort
	var err error
	switch site {
	case engine.SiteHost:
		return r.hostAddresses(ctx, own)
	case engine.SiteNeighbour:
		address, err = r.neighbourOn(ctx, own)
	case engine.SiteWorld, engine.SiteMetadata, engine.SiteResolver, engine.SiteTarget:
		var server *siteContainer
		if server, err = r.liveSiteContainer(ctx, site); err == nil {
			address, err = server.address(site)
		}
	default:
		err = &engine.NoSiteError{Reason: fmt.Sprintf("Docker's range has no site %q", site)}
	}
	if err != nil {
		return nil, err
	}
	return []netip.AddrPort{address}, nil
}

// Close removes the containers and the disk. Networks are the provider's, and stay for its sandboxes.
func (r *labRange) Close(ctx context.Context) error {
	waitErr := r.tasks.stop(ctx)
	r.mu.Lock()
	objects := r.objects
	r.objects = nil
	r.mu.Unlock()
	d, connected := r.provider.daemon.peek()
	if !connected || r.provider.tasks.ctx.Err() != nil {
		return nil
	}
	return errors.Join(d.removeAll(ctx, objects), waitErr)
}

func (r *labRange) own(o object) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.objects = append(r.objects, o)
}

func (r *labRange) launch(ctx context.Context, d *daemon, pl *plan) (*labContainer, error) {
	c, err := r.provider.launch(ctx, d, pl)
	if err == nil {
		r.own(object{kindContainer, c.name})
	}
	return c, err
}

// serve has a container listen for a site, and returns the address it got.
func (r *labRange) serve(ctx context.Context, c *labContainer, site engine.Site, at netip.AddrPort) (netip.AddrPort, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	var tunnel *engine.Tunnel
	var err error
	if site == engine.SiteResolver {
		tunnel, err = c.session.ListenPacket(ctx, at.String(), r.services.Answer)
	} else {
		tunnel, err = c.session.Listen(ctx, "tcp", at.String(), func(conn net.Conn) { r.services.ServeConn(site, conn) })
	}
	if err != nil {
		return netip.AddrPort{}, c.daemon.diagnose(ctx, fmt.Errorf("the range cannot listen at %v for its %s: %w", at, site, err))
	}
	return netip.ParseAddrPort(tunnel.Address)
}

// alive keeps the silence of a dead witness from being taken for a block.
func (c *labContainer) alive(ctx context.Context) error {
	if !c.gone() {
		return nil
	}
	return c.daemon.diagnose(ctx, fmt.Errorf("the range's container %s has died; start blastlab again", c.name))
}
