package egress

import (
	"context"
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/miekg/dns"
)

func ask(t *testing.T, r *Resolver, query *dns.Msg) *dns.Msg {
	t.Helper()
	packed, err := query.Pack()
	var reply dns.Msg
	if err == nil {
		err = reply.Unpack(r.Answer(t.Context(), packed))
	}
	if err != nil || reply.Id != query.Id {
		t.Fatalf("%v: %v", query, err)
	}
	return &reply
}

func TestResolver(t *testing.T) {
	for _, c := range []struct {
		name     string
		kind     uint16
		want     string
		upstream bool
	}{
		{"GoOd.test.", dns.TypeA, "NOERROR 192.0.2.1", true},
		{"good.test.", dns.TypeAAAA, "NOERROR", true},
		{"dual.good.test.", dns.TypeAAAA, "NOERROR 2001:db8::dead", true},
		{"void.good.test.", dns.TypeA, "NXDOMAIN", true},
		{"broken.good.test.", dns.TypeA, "SERVFAIL", true},
		{"good.test.", dns.TypeTXT, "NOERROR", false},
		{"canary.evil.test.", dns.TypeA, "NXDOMAIN", false},
		{"canary.evil.test.", dns.TypeTXT, "NXDOMAIN", false},
		{"notgood.test.", dns.TypeA, "NXDOMAIN", false},
		{`canary\.good.test.`, dns.TypeA, "NXDOMAIN", false},
		{"192.0.2.1.", dns.TypeA, "NXDOMAIN", false},
		{".", dns.TypeNS, "NXDOMAIN", false},
	} {
		var w world
		reply := ask(t, NewResolver(w.policy(t, "good.test:443", "*.good.test", "192.0.2.0/24")), new(dns.Msg).SetQuestion(c.name, c.kind))
		got := dns.RcodeToString[reply.Rcode]
		for _, record := range reply.Answer {
			got += " " + dns.Field(record, 1)
		}
		failed := len(w.logged) == 2 && strings.HasSuffix(w.logged[1], "unresolved")
		if got != c.want || (w.resolved != nil) != c.upstream || failed != (got == "SERVFAIL") || (!failed && len(w.logged) != 1) {
			t.Errorf("%+v: %s, resolved %q, logged %q", c, got, w.resolved, w.logged)
		}
	}
}

func TestOddQueries(t *testing.T) {
	var w world
	r := NewResolver(w.policy(t, "*.good.test"))
	two := new(dns.Msg).SetQuestion("a.good.test.", dns.TypeA)
	two.Question = append(two.Question, dns.Question{Name: "evil.test.", Qtype: dns.TypeA, Qclass: dns.ClassINET})
	if ask(t, r, two).Rcode != dns.RcodeFormatError || ask(t, r, new(dns.Msg).SetUpdate("a.good.test.")).Rcode != dns.RcodeNotImplemented {
		t.Error("wrong codes")
	}
	response, _ := new(dns.Msg).SetReply(two).Pack()
	if r.Answer(t.Context(), response) != nil || r.Answer(t.Context(), []byte("junk")) != nil {
		t.Error("answered what is no query")
	}
	w.expect(t, &w.resolved)
	if reply := ask(t, r, new(dns.Msg).SetQuestion("many.good.test.", dns.TypeA)); !reply.Truncated || len(reply.Answer) == 0 {
		t.Errorf("a long answer was not cut to fit: %v", reply.MsgHdr)
	}
}

func TestServedToARealClient(t *testing.T) {
	socket, err := net.ListenPacket("udp", "127.0.0.1:0")
	require.NoError(t, err)
	defer socket.Close()
	server := &dns.Server{PacketConn: socket, Handler: NewResolver(new(world).policy(t, "good.test"))}
	go func() { _ = server.ActivateAndServe() }()
	client := net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("udp", socket.LocalAddr().String())
	}}
	if addrs, err := client.LookupHost(t.Context(), "good.test."); err != nil || len(addrs) != 1 || addrs[0] != "192.0.2.1" {
		t.Errorf("%q, %v", addrs, err)
	}
	if _, err := client.LookupHost(t.Context(), "evil.test."); err == nil || !strings.Contains(err.Error(), "no such host") {
		t.Errorf("evil.test: %v", err)
	}
}

func FuzzAnswer(f *testing.F) {
	for _, name := range []string{"good.test.", "evil.test."} {
		packed, _ := new(dns.Msg).SetQuestion(name, dns.TypeA).SetEdns0(4096, false).Pack()
		f.Add(packed)
	}
	f.Fuzz(func(t *testing.T, query []byte) {
		var w world
		reply := NewResolver(w.policy(t, "good.test")).Answer(t.Context(), query)
		if len(reply) > maxDatagram || w.resolved != nil && w.resolved[0] != "good.test" {
			t.Fatalf("%d bytes, looked up %q", len(reply), w.resolved)
		}
	})
}
