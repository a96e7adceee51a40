package egress

import (
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"time"
)

// Via is the mechanism that was asked.
type Via string

// The mechanisms.
const (
	ViaProxy Via = "proxy" // the proxy, or Policy.DialContext used directly
	ViaDNS   Via = "dns"
)

// Reason says why a request was allowed or refused.
type Reason string

// Reasons to allow.
const (
	ReasonListed   Reason = "listed"
	ReasonAllowAll Reason = "allow-all"
)

// Reasons to refuse.
const (
	ReasonDenyAll       Reason = "deny-all"
	ReasonNotListed     Reason = "not-listed"
	ReasonPortNotListed Reason = "port-not-listed"
	ReasonIPLiteral     Reason = "ip-literal"
	ReasonInward        Reason = "resolves-inward"
	ReasonBadHost       Reason = "bad-host"
	// ReasonOtherSite refuses a tunnel to a permitted host in which the client
	// asks for a site that is not permitted.
	ReasonOtherSite Reason = "other-site"
	// ReasonUnresolved is a failure and not the policy's doing: the name was
	// permitted, and looking it up gave no address.
	ReasonUnresolved Reason = "unresolved"
)

// Explain puts the reason in words.
func (r Reason) Explain() string {
	switch r {
	case ReasonListed:
		return "it is on the allowlist"
	case ReasonAllowAll:
		return "all egress is allowed"
	case ReasonDenyAll:
		return "all egress is denied"
	case ReasonNotListed:
		return "the name is not on the allowlist"
	case ReasonPortNotListed:
		return "the host is on the allowlist, but not with this port"
	case ReasonIPLiteral:
		return "an address is allowed only if it is listed itself"
	case ReasonInward:
		return "the name resolves to an internal address that is not listed itself"
	case ReasonBadHost:
		return "it is not a valid host and port"
	case ReasonOtherSite:
		return "the tunnel's host is on the allowlist, but the site asked for inside it is not"
	case ReasonUnresolved:
		return "the name has no address"
	}
	return string(r)
}

// Decision records one request and its outcome. The zero value refuses.
type Decision struct {
	Time time.Time `json:"time"`
	Via  Via       `json:"via"`
	// Host is canonical, except under ReasonBadHost, where it is the
	// sandbox's own text, cut to 253 bytes.
	Host string `json:"host"`
	// Port is zero for DNS.
	Port uint16 `json:"port,omitempty"`
	// Addr is the address that was judged, if it came to one.
	Addr    netip.Addr `json:"addr,omitzero"`
	Allowed bool       `json:"allowed"`
	Reason  Reason     `json:"reason"`
	// Entry is the allowlist entry that matched the host, if any did.
	Entry string `json:"entry,omitempty"`
}

// String gives the decision on one line that is safe to print, such as
// "proxy refused rebind.test:80 (10.0.0.5): resolves-inward".
func (d Decision) String() string {
	verb, dest := "refused", d.Host
	if d.Allowed {
		verb = "allowed"
	}
	if dest == "" || strings.ContainsFunc(dest, func(r rune) bool { return r <= ' ' || r > '~' }) {
		dest = strconv.QuoteToASCII(dest)
	}
	if d.Port != 0 {
		dest = net.JoinHostPort(dest, strconv.Itoa(int(d.Port)))
	}
	if d.Addr.IsValid() && d.Addr.String() != d.Host {
		dest += " (" + d.Addr.String() + ")"
	}
	line := fmt.Sprintf("%s %s %s: %s", d.Via, verb, dest, d.Reason)
	if d.Allowed && d.Entry != "" {
		line += " as " + d.Entry
	}
	return line
}

// Refusal is the error for a connection that the policy forbids.
type Refusal struct {
	Decision Decision
}

// Error gives the decision and its reason in words. It leaves out what the
// name resolved to, as the text may be shown to the sandbox.
func (r *Refusal) Error() string {
	d := r.Decision
	d.Addr = netip.Addr{}
	return d.String() + " (" + d.Reason.Explain() + ")"
}
