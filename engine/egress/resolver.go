package egress

import (
	"context"
	"errors"
	"net"
	"net/netip"

	"github.com/miekg/dns"
)

const (
	answerTTL   = 5    // seconds: short, so a client soon asks and is logged again
	maxDatagram = 1232 // the EDNS size that fits any path unfragmented
)

// Resolver is a DNS server that answers only for permitted names. Any other
// name gets NXDOMAIN and is passed to no one.
//
// It serves A and AAAA records through Policy.Resolve; other types get an
// empty answer. It does not judge the addresses it returns: a client that can
// reach them needs no resolver to do so.
type Resolver struct {
	policy Policy
}

// NewResolver returns a resolver that enforces p. It is a [dns.Handler].
func NewResolver(p Policy) *Resolver { return &Resolver{policy: p} }

// ServeDNS answers one query, over UDP or TCP.
func (r *Resolver) ServeDNS(w dns.ResponseWriter, query *dns.Msg) {
	reply := r.reply(context.Background(), query)
	if _, stream := w.RemoteAddr().(*net.TCPAddr); !stream {
		reply.Truncate(datagramSize(query))
	}
	_ = w.WriteMsg(reply) // a client that has gone will ask again
}

// Answer returns the reply to one raw UDP datagram, or nil if it is not a DNS
// query and none should be sent.
func (r *Resolver) Answer(ctx context.Context, query []byte) []byte {
	var msg dns.Msg
	if msg.Unpack(query) != nil || msg.Response {
		return nil
	}
	reply := r.reply(ctx, &msg)
	reply.Truncate(datagramSize(&msg))
	packed, err := reply.Pack()
	if err != nil {
		return nil
	}
	return packed
}

func datagramSize(query *dns.Msg) int {
	if opt := query.IsEdns0(); opt != nil {
		return min(int(opt.UDPSize()), maxDatagram)
	}
	return dns.MinMsgSize
}

func (r *Resolver) reply(ctx context.Context, query *dns.Msg) *dns.Msg {
	reply := new(dns.Msg).SetReply(query)
	reply.RecursionAvailable = true
	if query.IsEdns0() != nil {
		reply.SetEdns0(maxDatagram, false)
	}
	switch {
	case query.Opcode != dns.OpcodeQuery:
		reply.Rcode = dns.RcodeNotImplemented
	case len(query.Question) != 1:
		reply.Rcode = dns.RcodeFormatError
	default:
		reply.Answer, reply.Rcode = r.records(ctx, query.Question[0])
	}
	return reply
}

func (r *Resolver) records(ctx context.Context, q dns.Question) (records []dns.RR, rcode int) {
	h, d := r.policy.judge(ViaDNS, q.Name, 0)
	r.policy.log(d)
	if !d.Allowed {
		return nil, dns.RcodeNameError
	}
	if q.Qclass != dns.ClassINET || q.Qtype != dns.TypeA && q.Qtype != dns.TypeAAAA {
		return nil, dns.RcodeSuccess
	}
	addrs, err := r.policy.lookUp(ctx, h.name)
	if dnsErr, ok := errors.AsType[*net.DNSError](err); ok && dnsErr.IsNotFound {
		return nil, dns.RcodeNameError
	} else if err != nil {
		// To the client this looks like a refusal, so the log must say that it was none.
		d.Allowed, d.Reason = false, ReasonUnresolved
		r.policy.log(d)
		return nil, dns.RcodeServerFailure
	}
	for _, addr := range addrs {
		if addr.Is4() == (q.Qtype == dns.TypeA) {
			records = append(records, record(q, addr))
		}
	}
	return records, dns.RcodeSuccess
}

func record(q dns.Question, addr netip.Addr) dns.RR {
	header := dns.RR_Header{Name: q.Name, Rrtype: q.Qtype, Class: dns.ClassINET, Ttl: answerTTL}
	if addr.Is4() {
		return &dns.A{Hdr: header, A: addr.AsSlice()}
	}
	return &dns.AAAA{Hdr: header, AAAA: addr.AsSlice()}
}
