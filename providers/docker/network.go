package docker

import (
	"context"
	"fmt"
	"net/netip"

	"github.com/docker/docker/api/types/network"

	"blastlab/engine"
)

const (
	bridgeOption = "com.docker.network.bridge."
	// gatewayModesAPI is that of Docker 28, which added the isolated mode and gateway priorities.
	gatewayModesAPI = "1.48"
)

// networkKind is a combination of options. The zero value is the open network.
type networkKind struct {
	internal, noGateway, noNeighbours bool
	// target marks the network that only gives the range's target an address of its own.
	target bool
}

func kindOf(n engine.Network) networkKind {
	return networkKind{internal: n.Internal, noGateway: n.NoGateway, noNeighbours: n.NoNeighbours}
}

// suffix makes the open network's name sort first. A container on several
// networks takes its default route, and its published ports, from the first.
func (k networkKind) suffix() string {
	var suffix string
	for _, part := range []struct {
		on   bool
		name string
	}{{k.internal, "-internal"}, {k.noGateway, "-no-gateway"}, {k.noNeighbours, "-private"}, {k.target, "-target"}} {
		if part.on {
			suffix += part.name
		}
	}
	return suffix
}

// bridge is a network that the provider made.
type bridge struct {
	name string
	// gateway is the host's address on it, if the host has one.
	gateway netip.Addr
	gaps    []engine.Gap
}

// network returns the provider's one network of a kind.
func (p *Provider) network(ctx context.Context, kind networkKind) (bridge, error) {
	return p.networks.at(kind).get(ctx, p.tasks, func(ctx context.Context) (bridge, error) {
		d, err := p.connect(ctx)
		if err != nil {
			return bridge{}, err
		}
		made, err := p.createNetwork(ctx, d, kind)
		if kind.noNeighbours && mentions(err, "inter-container communication", "br_netfilter", "bridge-nf-call") {
			kind.noNeighbours = false
			gap := engine.Unapplied("private-network", "the daemon cannot filter traffic on a bridge; load the br_netfilter module")
			made, err = p.network(ctx, kind)
			made.gaps = []engine.Gap{gap}
		}
		return made, err
	})
}

func (p *Provider) createNetwork(ctx context.Context, d *daemon, kind networkKind) (bridge, error) {
	options := map[string]string{bridgeOption + "enable_icc": fmt.Sprint(!kind.noNeighbours)}
	switch {
	case kind.noGateway && kind.internal && d.speaks(gatewayModesAPI):
		options[bridgeOption+"gateway_mode_ipv4"] = "isolated"
	case kind.noGateway:
		options[bridgeOption+"inhibit_ipv4"] = "true"
	}
	made := bridge{name: namePrefix + p.run + kind.suffix()}
	err := uninterrupted(ctx, func(ctx context.Context) error {
		// An earlier attempt may have succeeded without our getting the reply, and old daemons allow two of one name.
		found, err := d.api.NetworkInspect(ctx, made.name, network.InspectOptions{})
		if err != nil || found.Name != made.name {
			var created network.CreateResponse
			if created, err = d.api.NetworkCreate(ctx, made.name, network.CreateOptions{
				Driver: "bridge", Internal: kind.internal, EnableIPv6: new(false), Options: options, Labels: p.labels("network"),
			}); err != nil {
				return err
			}
			found, err = d.api.NetworkInspect(ctx, created.ID, network.InspectOptions{})
		}
		if !kind.noGateway {
			made.gateway = gatewayOf(found.IPAM.Config)
		}
		return err
	})
	return made, d.explain("create a network", err)
}

func gatewayOf(pools []network.IPAMConfig) netip.Addr {
	for _, pool := range pools {
		if gateway, err := netip.ParseAddr(pool.Gateway); err == nil && gateway.Is4() {
			return gateway
		}
		// Some versions do not report a gateway that they chose themselves.
		if subnet, err := netip.ParsePrefix(pool.Subnet); err == nil && subnet.Addr().Is4() {
			return subnet.Masked().Addr().Next()
		}
	}
	return netip.Addr{}
}
