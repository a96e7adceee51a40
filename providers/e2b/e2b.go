// Package e2b runs sandboxes in E2B's cloud, each in a Firecracker microVM:
//
//	provider := e2b.New() // reads E2B_API_KEY on use
//	box, err := provider.Start(ctx, spec)
//
// Sandboxes cost money. Each gets a lifetime, ten minutes unless the Spec sets
// one, after which E2B ends it whatever became of this process.
//
// E2B_DOMAIN, E2B_API_URL and E2B_SANDBOX_URL mean what they mean to E2B's own
// SDKs. BLASTLAB_E2B_TEMPLATE names a template other than "base".
//
// A sandbox cannot be paused. E2B's pause cuts the probe's stream, and what a
// process writes while nobody is attached is lost.
package e2b

import (
	"cmp"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"time"

	"blastlab/engine"
	"blastlab/providers/internal/cloud"
)

const (
	id            = "e2b"
	defaultDomain = "e2b.app"
)

// New returns the provider. It is also an engine.RangeHost.
func New() engine.Provider { return cloud.New(newVendor(os.Getenv, newTransport())) }

type vendor struct {
	getenv func(string) string
	http   *http.Client
}

func newVendor(getenv func(string) string, transport *http.Transport) *vendor {
	return &vendor{getenv: getenv, http: &http.Client{
		Transport: transport,
		// A redirect would carry the key along to wherever it points.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

func newTransport() *http.Transport {
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		ForceAttemptHTTP2:   true,
		TLSHandshakeTimeout: 15 * time.Second,
		IdleConnTimeout:     30 * time.Second,
		MaxIdleConnsPerHost: 8,
		// Notices a connection that died silently under an idle probe.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
	}
}

func (*vendor) Info() engine.ProviderInfo {
	return engine.ProviderInfo{
		ID: id, Title: "E2B", Isolation: engine.IsolationVM,
		Summary:     "A Firecracker microVM in E2B's cloud, billed by the second.",
		Tested:      "a local stand-in for E2B's APIs that runs the real probe; never E2B itself",
		StandInOnly: true,
		// The smallest plan allows one create a second.
		Parallel: 2,
	}
}

func (*vendor) Refuses(flagID string, _ engine.Limits) string {
	if flagID == "memory" || flagID == "cpus" {
		return "E2B fixes a sandbox's size in its template"
	}
	return "E2B has no such setting"
}

func (v *vendor) Account() (cloud.Account, error) {
	s, err := v.settings()
	return cloud.Account{Engine: "E2B template " + s.template, Secrets: cloud.Secrets{s.key}}, err
}

func (v *vendor) Close() { v.http.CloseIdleConnections() }

// settings is what the environment says.
type settings struct {
	key, template string
	domain        string
	apiURL        string
	// sandboxURL, when set, is the address of every sandbox's daemon.
	sandboxURL string
}

func (v *vendor) settings() (settings, error) {
	get := func(name string) string { return strings.TrimSpace(v.getenv(name)) }
	s := settings{
		key:        get("E2B_API_KEY"),
		template:   cmp.Or(get("BLASTLAB_E2B_TEMPLATE"), "base"),
		domain:     cmp.Or(get("E2B_DOMAIN"), defaultDomain),
		sandboxURL: strings.TrimRight(get("E2B_SANDBOX_URL"), "/"),
	}
	s.apiURL = cmp.Or(strings.TrimRight(get("E2B_API_URL"), "/"), "https://api."+s.domain)
	switch {
	case s.key == "":
		return s, unavailable("E2B_API_KEY is not set", "set it to a key from https://e2b.dev/dashboard")
	case strings.ContainsFunc(s.key, func(r rune) bool { return r <= ' ' || r > '~' || r == '"' || r == '\'' }):
		return s, unavailable("E2B_API_KEY holds spaces, quotes or other characters that no key has", "copy the key again, by itself")
	case strings.ContainsAny(s.domain, "/@ "):
		return s, unavailable("E2B_DOMAIN is not a domain", "write it as "+defaultDomain+", or unset it")
	case !isPrivate(s.apiURL):
		return s, notPrivate("E2B_API_URL")
	case s.sandboxURL != "" && !isPrivate(s.sandboxURL):
		return s, notPrivate("E2B_SANDBOX_URL")
	}
	return s, nil
}

// isPrivate reports whether credentials can be sent to address unseen.
func isPrivate(address string) bool {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" {
		return false
	}
	ip, _ := netip.ParseAddr(u.Hostname())
	return u.Scheme == "https" || u.Scheme == "http" && (ip.IsLoopback() || u.Hostname() == "localhost")
}

func notPrivate(variable string) error {
	return unavailable(fmt.Sprintf("%s is neither an https address nor on this machine", variable), "correct it, or unset it")
}

func unavailable(cause, cure string) error {
	return &engine.UnavailableError{Provider: id, Cause: cause, Cure: cure}
}

// daemonURL returns where the daemon of a sandbox answers.
func (s settings) daemonURL(box sandboxReply) string {
	domain := cmp.Or(box.Domain, s.domain)
	switch {
	case s.sandboxURL != "":
		return s.sandboxURL
	case domain == defaultDomain:
		return "https://sandbox." + domain
	}
	return fmt.Sprintf("https://%s-%s.%s", daemonPort, box.ID, domain)
}
