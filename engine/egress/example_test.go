package egress_test

import (
	"context"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"

	"blastlab/engine/egress"
)

func ExampleNewProxy() {
	site := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer site.Close()

	allow, err := egress.ParseAllowlist([]string{"packages.test:80"})
	if err != nil {
		log.Print(err)
		return
	}
	proxy := egress.NewProxy(egress.Policy{
		Mode: egress.Allowlisted, Allow: allow,
		Log: func(d egress.Decision) { fmt.Println(d) },
		// Leave these two out to use the real network.
		Resolve: func(context.Context, string) ([]netip.Addr, error) {
			return []netip.Addr{netip.MustParseAddr("192.0.2.1")}, nil
		},
		Dial: func(context.Context, netip.AddrPort) (net.Conn, error) {
			return net.Dial("tcp", site.Listener.Addr().String())
		},
	})
	defer proxy.Close()
	server := httptest.NewServer(proxy)
	defer server.Close()

	sandbox := http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(&url.URL{Scheme: "http", Host: server.Listener.Addr().String()})}}
	for _, address := range []string{"http://packages.test/", "http://evil-packages.test/", "http://192.0.2.1/"} {
		if reply, err := sandbox.Get(address); err == nil {
			reply.Body.Close()
			fmt.Println(reply.Status)
		}
	}
	// Output:
	// proxy allowed packages.test:80 (192.0.2.1): listed as packages.test:80
	// 200 OK
	// proxy refused evil-packages.test:80: not-listed
	// 403 Forbidden
	// proxy refused 192.0.2.1:80: ip-literal
	// 403 Forbidden
}

func ExampleParseAllowlist() {
	allow, _ := egress.ParseAllowlist([]string{"Example.COM.", "*.example.com:443", "192.0.2.0/24"})
	fmt.Println(allow.Entries())

	_, err := egress.ParseAllowlist([]string{"https://example.com/api"})
	fmt.Println(err)
	// Output:
	// [example.com *.example.com:443 192.0.2.0/24]
	// allowlist entry "https://example.com/api": only hosts are matched, not schemes or paths; write "example.com"
}
