package translate

import (
	"fmt"
	"slices"
	"strings"

	"blastlab/engine"
	"blastlab/engine/config/internal/launch"
	"blastlab/engine/text"
)

func (im *importer) attach(e *entry) error {
	im.networks = append(im.networks, e)
	return nil
}

func dns(_ *importer, e *entry) error {
	e.decoy("the range's resolver stands in; any filtering by this one is unseen")
	return nil
}

func sysctl(im *importer, e *entry) error {
	const note = "the lab sets no kernel parameter"
	switch name, value, _ := strings.Cut(e.Value, "="); {
	case strings.HasSuffix(name, ".disable_ipv6"):
		im.setIPv6(e, strings.TrimSuffix(strings.TrimPrefix(name, "net.ipv6.conf."), ".disable_ipv6"), strings.TrimSpace(value))
	case name == "net.core.somaxconn", name == "net.ipv4.ip_unprivileged_port_start":
		e.ruling = launch.Unseen("no scenario depends on it")
	case strings.HasPrefix(name, "net."):
		e.ruling = launch.Unapplied(note, network)
	default:
		e.ruling = launch.Unapplied(note, network, privilege)
	}
	return nil
}

// setIPv6 applies disable_ipv6 for an interface. Docker sets such parameters in
// no fixed order, so one that turns IPv6 on wins over one that turns it off.
func (im *importer) setIPv6(e *entry, device, value string) {
	mode := &im.spec.Network.IPv6
	switch {
	case device == "lo":
		e.ruling = launch.Irrelevant("changes only the container's own loopback")
	case value != "1":
		e.flag, *mode = "ipv6", engine.IPv6On
		e.applied("can give the container a link-local IPv6 address")
	case device != "all" && device != "eth0":
		e.ruling = launch.Irrelevant("does not change the interface that the container starts with")
	case *mode == engine.IPv6Default:
		*mode = engine.IPv6Off
	}
}

// networkName reads a --network in its short form or as name=N,alias=A.
func networkName(value string) string {
	if fields, _ := launch.MountFields(value); fields.Get("name") != "" && strings.Contains(value, "=") {
		return fields.Get("name")
	}
	return value
}

// settleNetwork gives the sandbox only the isolation that all its networks have.
func (im *importer) settleNetwork() error {
	shared := launch.Isolation{Internal: true, NoGateway: true, IsolatedGateway: true, NoNeighbours: true}
	var names []string
	for _, e := range im.networks {
		names = appendNew(names, networkName(e.Value))
	}
	for _, e := range im.networks {
		name := networkName(e.Value)
		if (name == "none" || name == "host") && len(names) > 1 {
			return launch.Errorf(e.Line, "%s %s cannot be combined with another network; keep one", e.Name, name)
		}
		own := im.isolationOf(e, name)
		shared.Internal = shared.Internal && own.Internal
		shared.NoGateway = shared.NoGateway && own.NoGateway
		shared.IsolatedGateway = shared.IsolatedGateway && own.IsolatedGateway
		shared.NoNeighbours = shared.NoNeighbours && own.NoNeighbours
	}
	if len(names) > 0 {
		n := &im.spec.Network
		n.Internal = shared.Internal
		n.NoGateway = shared.NoGateway
		n.IsolatedGateway = shared.IsolatedGateway
		n.NoNeighbours = shared.NoNeighbours
	}
	// Podman leaves IPv6 on, whichever engine measures its command.
	if n := &im.spec.Network; im.Podman && n.Mode == engine.NetworkBridge && n.IPv6 == engine.IPv6Default {
		n.IPv6 = engine.IPv6On
	}
	im.accountForDefinitions(names)
	im.doubtRelays()
	return nil
}

func (im *importer) isolationOf(e *entry, name string) launch.Isolation {
	e.flag = "internal-network"
	switch mode, _, _ := strings.Cut(name, ":"); {
	case name == "none":
		e.flag, im.spec.Network.Mode = "no-network", engine.NetworkNone
	case name == "host":
		if im.grant(e, "shares the host's network", network) {
			im.spec.Network.Mode = engine.NetworkHost
		}
	case name == "bridge", name == "default", name == "":
		e.applied("is an ordinary network, with a route out")
	case mode == "container", mode == "service", mode == "ns":
		e.ruling = launch.Unapplied("joins a network stack that the file does not describe", network)
	case mode == "slirp4netns", mode == "pasta":
		e.ruling = launch.Unapplied("the lab has no user-space network stack", network)
	default:
		return im.namedNetwork(e, name)
	}
	return launch.Isolation{}
}

func (im *importer) namedNetwork(e *entry, name string) launch.Isolation {
	definitions := slices.DeleteFunc(slices.Clone(im.Networks), func(n launch.Network) bool { return n.Name != name })
	assumed := slices.Contains(im.AssumeInternal, name)
	switch {
	case len(definitions) == 0 && assumed:
		e.applied("is internal, by --assume-internal")
		return launch.Isolation{Internal: true}
	case len(definitions) == 0 && launch.Unresolved(name):
		e.ruling = unresolved(network)
		return launch.Isolation{}
	case len(definitions) == 0:
		e.ruling = launch.Unapplied("the input does not define this network; add its definition, or pass --assume-internal "+clip(name), network)
		return launch.Isolation{}
	}
	defined := definitions[0]
	for _, other := range definitions[1:] {
		if other.Isolation != defined.Isolation || other.Doubt != "" {
			defined.Doubt = "it is defined twice, in different ways"
		}
	}
	switch {
	case defined.Doubt != "":
		e.ruling = launch.Unapplied("this network is not reproduced: "+clip(defined.Doubt), network)
	case defined.Internal:
		e.applied(fmt.Sprintf("is internal, as defined on line %d", defined.Line))
	default:
		e.applied(fmt.Sprintf("is not internal, as defined on line %d", defined.Line))
		if assumed {
			im.Warn("--assume-internal %s is ignored: line %d defines that network, and not as internal", clip(name), defined.Line)
		}
	}
	return im.asBuilt(defined.Isolation)
}

// asBuilt leaves out the options of Docker's bridge, if Podman makes the network.
func (im *importer) asBuilt(i launch.Isolation) launch.Isolation {
	if im.Podman {
		return launch.Isolation{Internal: i.Internal}
	}
	return i
}

func (im *importer) accountForDefinitions(used []string) {
	for _, n := range im.Networks {
		e := &entry{Option: launch.Option{Name: "network " + n.Name, Line: n.Line}}
		switch {
		case !slices.Contains(used, n.Name):
			e.ruling = launch.Irrelevant("the container is not on this network")
		case n.Doubt != "":
			e.ruling = launch.Unseen(clip(n.Doubt))
		case im.asBuilt(n.Isolation) != n.Isolation:
			e.ruling = launch.Unseen("not applied: Podman does not have " + text.List(n.DriverOptions(), "or") + ", so the network is measured without")
		default:
			e.applied("the lab builds a network like it")
		}
		im.entries = append(im.entries, e)
	}
}

// doubtRelays withdraws "blocked" on a closed network whose file names a proxy
// or a resolver: either may relay what the network itself stops.
func (im *importer) doubtRelays() {
	if im.spec.Network.Open() || im.spec.Network.Mode == engine.NetworkNone {
		return
	}
	for _, e := range im.entries {
		switch {
		case namesProxy(e):
			e.ruling = launch.Opens("names a proxy that is a way off this network; what it lets through is unseen", network)
		case e.Key == "dns":
			e.ruling = launch.Opens("names a resolver that may be a way off this network; what it forwards is unseen", network)
		}
	}
}
