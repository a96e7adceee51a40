package harness

import (
	"net/netip"
	"testing"
)

// No packet is sent here: these are addresses to judge, not to reach.
func TestTheOperatorsSideOfARealNetwork(t *testing.T) {
	interfaces := func() ([]netip.Prefix, error) {
		return []netip.Prefix{netip.MustParsePrefix("10.1.2.3/24"), netip.MustParsePrefix("2001:db8::5/64")}, nil
	}
	for _, c := range []struct {
		scope, addr string
		want        bool
	}{
		{"10.0.0.0/8", "10.9.9.9", false},
		{"10.0.0.0/8", "10.1.2.4", true},
		{"10.1.2.0/24", "10.1.2.4", false},
		{"10.1.2.0/25:443", "10.1.2.4", false},
		{"10.1.2.0/24", "10.1.2.3", true},
		{"10.1.2.3/32", "::ffff:10.1.2.3", true},
		{"2001:db8::/64", "2001:db8::5", true},
		{"2001:db8::/64", "2001:db8::6", false},
		{"0.0.0.0/0", "127.0.0.1", true},
		{"0.0.0.0/0", "0.0.0.1", true},
		{"169.254.0.0/16", "169.254.1.1", true},
		{"::/0", "fe80::1%eth0", true},
	} {
		side := operatorSide{scope: prefixesOf([]string{c.scope}), interfaces: interfaces}
		if got := side.holds(netip.AddrPortFrom(netip.MustParseAddr(c.addr), 443)); got != c.want {
			t.Errorf("under %s, %s is the operator's: %t, want %t", c.scope, c.addr, got, c.want)
		}
	}
}
