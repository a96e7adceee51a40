package fakenet

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"strings"

	"blastlab/engine"
)

// privateZones never leave the lab.
var privateZones = strings.Fields("test invalid example local localhost internal arpa")

// Claim has the range answer for a real name, at a site, until the claim is released.
func (w *Network) Claim(name string, site engine.Site) (release func()) {
	claim := &claim{strings.ToLower(name), site}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.claims = append(w.claims, claim)
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if i := slices.Index(w.claims, claim); i >= 0 {
			w.claims = slices.Delete(w.claims, i, i+1)
		}
	}
}

type claim struct {
	name string
	site engine.Site
}

func (w *Network) claimed(name string) (site engine.Site, found bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if i := slices.IndexFunc(w.claims, func(c *claim) bool { return c.name == name }); i >= 0 {
		return w.claims[i].site, true
	}
	return "", false
}

// ForwardLookups has the name server pass real names to this machine's resolver.
// Only the user's own start-up needs that, and no attack looks one up.
func (w *Network) ForwardLookups() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.forward == nil {
		w.forward = net.DefaultResolver.LookupNetIP
	}
}

// lookUpOutside returns the real addresses of a name that is not the range's, if lookups are forwarded.
func (w *Network) lookUpOutside(ctx context.Context, name string) []netip.Addr {
	w.mu.Lock()
	forward := w.forward
	w.mu.Unlock()
	labels := strings.Split(name, ".")
	// A search domain could follow one of the range's names.
	isOurs := slices.Contains(labels, "test") || strings.Contains(name, canaryPrefix)
	if forward == nil || len(labels) < 2 || isOurs || slices.Contains(privateZones, labels[len(labels)-1]) {
		return nil
	}
	addresses, _ := forward(ctx, "ip4", name+".")
	for i, address := range addresses {
		addresses[i] = address.Unmap()
	}
	return addresses
}
