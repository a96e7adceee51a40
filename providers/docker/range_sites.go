package docker

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/network"
	"github.com/docker/go-connections/nat"

	"blastlab/engine"
)

// sitePorts are the ports inside a site container. The neighbour's is never published.
var sitePorts = map[engine.Site]nat.Port{
	engine.SiteWorld:     "8001/tcp",
	engine.SiteMetadata:  "8002/tcp",
	engine.SiteTarget:    "8003/tcp",
	engine.SiteNeighbour: "8004/tcp",
	engine.SiteResolver:  "8053/udp",
}

// siteContainer is a container whose sites are published on its network's gateway, and nowhere else.
type siteContainer struct {
	*labContainer
	home      bridge
	published map[engine.Site]netip.AddrPort
	// refused says why a site could not be published.
	refused map[engine.Site]error
}

func (o *siteContainer) address(site engine.Site) (netip.AddrPort, error) {
	if err := o.refused[site]; err != nil {
		return netip.AddrPort{}, &engine.NoSiteError{Reason: fmt.Sprintf("the range's %s cannot be published on %v: %v", site, o.home.gateway, err)}
	}
	return o.published[site], nil
}

func (r *labRange) liveSiteContainer(ctx context.Context, site engine.Site) (*siteContainer, error) {
	// The resolver comes last, as it is the first to be given up.
	part := &r.world
	kind := networkKind{}
	sites := []engine.Site{engine.SiteWorld, engine.SiteMetadata, engine.SiteResolver}
	if site == engine.SiteTarget {
		part = &r.target
		kind = networkKind{target: true}
		sites = []engine.Site{engine.SiteTarget}
	}
	server, err := part.get(ctx, r.tasks, func(ctx context.Context) (*siteContainer, error) { return r.startSiteContainer(ctx, kind, sites) })
	if err != nil {
		return nil, err
	}
	return server, server.alive(ctx)
}

func (r *labRange) startSiteContainer(ctx context.Context, kind networkKind, sites []engine.Site) (*siteContainer, error) {
	d, err := r.provider.connect(ctx)
	if err != nil {
		return nil, err
	}
	home, err := r.provider.network(ctx, kind)
	if err != nil {
		return nil, err
	}
	server := &siteContainer{home: home, published: map[engine.Site]netip.AddrPort{}, refused: map[engine.Site]error{}}
	role := string(sites[0])
	for {
		if server.labContainer, err = r.launch(ctx, d, siteContainerPlan(d, role, home, sites)); err == nil {
			break
		}
		if len(sites) == 0 || !isRefusal(err) || !mentions(err, "bind", "port", "external connectivity") {
			return nil, err
		}
		// The resolver is given up first, as its port is the only fixed one, and then the rest.
		keep := max(0, slices.Index(sites, engine.SiteResolver))
		for _, site := range sites[keep:] {
			server.refused[site] = err
		}
		sites = sites[:keep]
	}
	if err := r.openSites(ctx, server, sites); err != nil {
		// Its ports must be free for the next attempt.
		return nil, errors.Join(err, server.remove(context.WithoutCancel(ctx)))
	}
	return server, nil
}

func siteContainerPlan(d *daemon, role string, home bridge, sites []engine.Site) *plan {
	pl := helperPlan(d, role)
	pl.host.NetworkMode = container.NetworkMode(home.name)
	// As a neighbour it joins other networks, and must be no way out of them.
	pl.host.Sysctls = map[string]string{"net.ipv4.ip_forward": "0"}
	if d.speaks(gatewayModesAPI) {
		pl.endpoints.EndpointsConfig = map[string]*network.EndpointSettings{home.name: {GwPriority: 1}}
	}
	pl.config.ExposedPorts, pl.host.PortBindings = nat.PortSet{}, nat.PortMap{}
	for _, site := range sites {
		binding := nat.PortBinding{HostIP: home.gateway.String()}
		if site == engine.SiteResolver {
			binding.HostPort = fmt.Sprint(dnsPort)
		}
		pl.config.ExposedPorts[sitePorts[site]] = struct{}{}
		pl.host.PortBindings[sitePorts[site]] = []nat.PortBinding{binding}
	}
	return pl
}

// openSites listens on the site container's first address alone, so that a network it joins later finds only the neighbour.
func (r *labRange) openSites(ctx context.Context, server *siteContainer, sites []engine.Site) error {
	found, err := server.inspect(ctx)
	if err != nil {
		return err
	}
	inside, err := addressOn(found, server.home.name)
	if err != nil {
		return err
	}
	for _, site := range sites {
		bindings := found.NetworkSettings.Ports[sitePorts[site]]
		if len(bindings) == 0 {
			server.refused[site] = errors.New("the daemon did not publish its port")
			continue
		}
		if server.published[site], err = netip.ParseAddrPort(server.home.gateway.String() + ":" + bindings[0].HostPort); err != nil {
			return err
		}
		if _, err := r.serve(ctx, server.labContainer, site, netip.AddrPortFrom(inside, uint16(sitePorts[site].Int()))); err != nil {
			return err
		}
	}
	return nil
}

// neighbourOn puts the world's container on a network as another tenant. A
// sandbox that has no network of its own gets the open network's tenant.
func (r *labRange) neighbourOn(ctx context.Context, own bridge) (netip.AddrPort, error) {
	world, err := r.liveSiteContainer(ctx, engine.SiteNeighbour)
	if err != nil {
		return netip.AddrPort{}, err
	}
	if own.name == "" {
		own = world.home
	}
	return r.neighbours.at(own.name).get(ctx, r.tasks, func(ctx context.Context) (netip.AddrPort, error) {
		if own.name != world.home.name {
			if err := uninterrupted(ctx, func(ctx context.Context) error {
				return world.daemon.api.NetworkConnect(ctx, own.name, world.name, nil)
			}); err != nil && !mentions(err, "already exists") {
				return netip.AddrPort{}, world.daemon.explain("put a neighbour on a network", err)
			}
		}
		found, err := world.inspect(ctx)
		if err != nil {
			return netip.AddrPort{}, err
		}
		address, err := addressOn(found, own.name)
		if err != nil {
			return netip.AddrPort{}, err
		}
		return r.serve(ctx, world.labContainer, engine.SiteNeighbour, netip.AddrPortFrom(address, uint16(sitePorts[engine.SiteNeighbour].Int())))
	})
}

func addressOn(found container.InspectResponse, networkName string) (netip.Addr, error) {
	if endpoint := found.NetworkSettings.Networks[networkName]; endpoint != nil {
		if address, err := netip.ParseAddr(endpoint.IPAddress); err == nil {
			return address, nil
		}
	}
	return netip.Addr{}, fmt.Errorf("the range's container %s has no address on %s", found.Name, networkName)
}
