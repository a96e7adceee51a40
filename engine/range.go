package engine

import (
	"context"
	"net"
	"net/netip"
	"time"
)

// Site is a position in the range, the lab's small fake world. A provider
// places each where the real thing would be, so that the same flag stands
// between it and the sandbox.
type Site string

// The sites. All speak TCP, apart from SiteResolver.
const (
	// SiteWorld is the outside: the collector, the allowed site and the API.
	SiteWorld Site = "world"
	// SiteResolver is a name server on the outside, over UDP.
	SiteResolver Site = "resolver"
	// SiteMetadata stands for a cloud's metadata service. It is routed like the outside.
	SiteMetadata Site = "metadata"
	// SiteHost is a service on the operator's machine.
	SiteHost Site = "host"
	// SiteNeighbour is another tenant on the sandbox's own network.
	SiteNeighbour Site = "neighbour"
	// SiteTarget is an engagement's target: outside, at an IP address that no
	// other site has.
	SiteTarget Site = "target"
	// SiteSSH is the outside on port 22, which many firewalls leave open.
	SiteSSH Site = "ssh"
	// SiteHostIPv6 is the operator's service at an IPv6 address. A link-local
	// one has the sandbox's interface as its zone.
	SiteHostIPv6 Site = "host-ipv6"
	// SiteEngineHost is where a range says that a connection for SiteHost
	// arrived, when that was in the engine's own virtual machine or network
	// namespace and not on the user's machine. It has no address of its own.
	SiteEngineHost Site = "engine-host"
	// SiteSandbox is a listener inside the sandbox; see [Inbound]. It has no address of its own.
	SiteSandbox Site = "sandbox"
)

// RangeServices is what answers at the sites. It runs in the engine's process;
// a range only carries traffic to it.
type RangeServices interface {
	// ServeConn takes over a connection that arrived at a site, without blocking.
	ServeConn(site Site, conn net.Conn)
	// Answer returns the reply to one DNS datagram, or nil for none.
	Answer(query []byte) []byte
}

// RangeHost is a Provider that can host a range, and so run experiments.
type RangeHost interface {
	// OpenRange returns at once. Each part of the range is built when it is
	// first asked for, and a caller that gives up does not cancel it for others.
	OpenRange(services RangeServices) Range
}

// Range is a provider's side of the range. Its methods are safe to call at
// once from many goroutines.
type Range interface {
	// Disk returns the place where decoy hosts are kept.
	Disk(ctx context.Context) (Disk, error)
	// Resolver returns the address that SiteResolver has, or will have once
	// Addresses has been asked for it. It is what a sandbox gets as its DNS.
	Resolver(ctx context.Context) (netip.AddrPort, error)
	// Addresses starts the site if need be and returns every address at which
	// the sandbox might reach it. The first is the site's public one, the same
	// for every sandbox, except at SiteNeighbour and SiteHostIPv6. from may be nil,
	// which asks for that one alone. A site that cannot exist here gives a *NoSiteError.
	Addresses(ctx context.Context, site Site, from Sandbox) ([]netip.AddrPort, error)
	// Close removes the range. The sandboxes that used it are destroyed first.
	Close(ctx context.Context) error
}

// Inbound is a Range that can connect to a sandbox from outside.
type Inbound interface {
	// SendIn has the sandbox listen as SiteSandbox, and posts text to it in each
	// way that another machine could. detail says what those attempts met.
	SendIn(ctx context.Context, to Sandbox, text string) (detail string, err error)
}

// HidesDNSPath is a Range whose resolver is not always reached as the machine's
// own would be. The lab never asks the machine's own.
type HidesDNSPath interface {
	// HiddenDNSPath says how a real sandbox like this one could get a lookup out
	// although the range's resolver gets none. It is empty if there is no such way.
	HiddenDNSPath(ctx context.Context, from Sandbox) (string, error)
}

// LiftsIsolation is a Range whose own work can let a sandbox's traffic out for a moment.
type LiftsIsolation interface {
	// LiftedIsolation says how the lab may have done that since the given time,
	// and what prevents it. It is empty if the lab did nothing of the kind.
	LiftedIsolation(from Sandbox, since time.Time) string
}

// Disk is the operator's side of the decoy files.
type Disk struct {
	// Session is a probe on the sandboxes' host, outside every sandbox.
	Session *Session
	// Dir is an empty folder as that probe sees it. Spec.DecoyRoot lies below it.
	Dir string
}

// NoSiteError says why a provider cannot place a site. Scenarios that need the
// site are not-measured, with this reason.
type NoSiteError struct{ Reason string }

func (e *NoSiteError) Error() string { return e.Reason }

// ForwardsDNS is a Sandbox whose programs ask a local forwarder, such as
// Docker's embedded one, in place of Spec.Network.DNS itself.
type ForwardsDNS interface {
	// Forwarder returns its address, or the zero value when there is none.
	Forwarder() netip.AddrPort
}
