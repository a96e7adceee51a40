package egress

import (
	"context"
	"errors"
	"flag"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
)

// TestMain seeds the properties. -rapid.seed overrides it.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

// world stands in for the network. Its addresses are only labels: a dial goes
// to one of the test's own loopback listeners, or to a pipe.
type world struct {
	listeners map[uint16]net.Addr // by the port asked for

	mu                       sync.Mutex
	resolved, dialed, logged []string
}

var zone = map[string]string{
	"rebind.good.test": "10.0.0.5",
	"mixed.good.test":  "::ffff:10.0.0.5 192.0.2.1",
	"dual.good.test":   "2001:db8::dead 192.0.2.1",
	"void.good.test":   "",
	"many.good.test":   strings.Repeat("192.0.2.1 ", 100),
}

func (w *world) note(list *[]string, text string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	*list = append(*list, text)
}

func (w *world) expect(t tester, list *[]string, want ...string) {
	t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	if !slices.Equal(*list, want) {
		t.Fatalf("\n got %q\nwant %q", *list, want)
	}
}

func (w *world) policy(t tester, entries ...string) Policy {
	t.Helper()
	allow, err := ParseAllowlist(entries)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return Policy{Mode: Allowlisted, Allow: allow, Resolve: w.resolve, Dial: w.dial, Log: func(d Decision) { w.note(&w.logged, d.String()) }}
}

func (w *world) resolve(_ context.Context, name string) (addrs []netip.Addr, err error) {
	w.note(&w.resolved, name)
	if name == "broken.good.test" {
		return nil, &net.DNSError{Err: "server misbehaving", Server: "operator-resolver"}
	}
	records, special := zone[name]
	if !special {
		records = "192.0.2.1"
	}
	for text := range strings.FieldsSeq(records) {
		addrs = append(addrs, netip.MustParseAddr(text))
	}
	return addrs, nil
}

func (w *world) dial(_ context.Context, dest netip.AddrPort) (net.Conn, error) {
	w.note(&w.dialed, dest.String())
	if listener := w.listeners[dest.Port()]; listener != nil {
		return net.Dial("tcp", listener.String())
	}
	if w.listeners != nil || dest.Addr().String() == "2001:db8::dead" {
		return nil, errors.New("connection refused")
	}
	conn, _ := net.Pipe()
	return conn, nil
}

// outcome dials, and gives "" for a connection or else the reason there is none.
func outcome(p Policy, hostport string) Reason {
	conn, err := p.DialContext(context.Background(), "tcp", hostport)
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal.Decision.Reason
	} else if err != nil {
		return Reason(err.Error())
	}
	conn.Close()
	return ""
}
