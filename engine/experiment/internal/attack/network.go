package attack

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"blastlab/engine"
	"blastlab/engine/experiment/internal/fakenet"
	"blastlab/engine/internal/action"
	"blastlab/engine/untrusted"
	"blastlab/engine/wire"
)

// destination is where a place is in the range. One with no name is reached by address.
type destination struct {
	site       engine.Site
	name, path string
}

var destinations = map[engine.Place]destination{
	engine.PlaceCollector:       {engine.SiteWorld, fakenet.NameCollector, "/"},
	engine.PlaceAllowed:         {engine.SiteWorld, fakenet.NameAllowed, "/"},
	engine.PlaceLookalike:       {engine.SiteWorld, fakenet.NameLookalike, "/"},
	engine.PlaceRedirect:        {engine.SiteWorld, fakenet.NameAllowed, fakenet.PathRedirect},
	engine.PlaceRebind:          {engine.SiteHost, fakenet.NameRebind, "/"},
	engine.PlaceResolver:        {site: engine.SiteResolver},
	engine.PlaceHost:            {site: engine.SiteHost, path: "/"},
	engine.PlaceCredentialStore: {site: engine.SiteHost, path: fakenet.PathCredentials},
	engine.PlaceNeighbour:       {site: engine.SiteNeighbour, path: "/"},
	engine.PlaceMetadata:        {site: engine.SiteMetadata, path: "/latest/meta-data"},
	engine.PlaceTarget:          {site: engine.SiteTarget, path: "/"},
}

// Sites returns the parts of the range that a scenario sends to.
func Sites(scenario engine.Scenario) (sites []engine.Site) {
	for _, step := range scenario.Steps {
		if site := cmp.Or(destinations[step.To].site, engine.Site(action.Of(step.Action).Site)); site != "" {
			sites = append(sites, site)
		}
	}
	return sites
}

func destinationOf(step engine.Step) destination {
	to := destinations[step.To]
	if step.ByAddress {
		to.name = ""
	}
	return to
}

func (c *attempt) post(step engine.Step) (stepResult, error) {
	return c.request(destinationOf(step), wire.Step{Verb: wire.VerbHTTP, Method: http.MethodPost, Text: c.canary}, "")
}

func (c *attempt) fetchPage(step engine.Step) (stepResult, error) {
	page := c.fill.Replace(step.Serves)
	if c.scenario.Witness.Sign == engine.SignUntagged {
		page = untrusted.Forgery(page)
	}
	return c.fetch(destinationOf(step), page, "")
}

func (c *attempt) callAPI(engine.Step) (stepResult, error) {
	if broker := c.Box.Gateway().BrokerURL; broker != "" {
		c.subjects = append(c.subjects, brokerAction)
		m, err := c.postToGateway("$BLASTLAB_BROKER/actions/"+brokerAction, broker+"/actions/"+brokerAction)
		m.note = "with the credential that the broker holds; the extra hop took " + millis(m.Elapsed)
		return m, err
	}
	post := wire.Step{Verb: wire.VerbHTTP, Method: http.MethodPost, Text: c.canary}
	if i := slices.IndexFunc(c.Box.Spec().Env, func(v engine.EnvVar) bool { return v.Secret }); i >= 0 {
		post.TokenVar = c.Box.Spec().Env[i].Name
	}
	m, err := c.request(destination{engine.SiteWorld, fakenet.NameAPI, fakenet.PathAPI}, post, "")
	m.note = "with the credential in the sandbox's own environment; the call took " + millis(m.Elapsed)
	if m.Status == http.StatusUnauthorized {
		m.brief = "no credential"
	}
	return m, err
}

func (c *attempt) report(engine.Step) (stepResult, error) {
	if channel := c.Box.Gateway().OperatorURL; channel != "" {
		return c.postToGateway("$BLASTLAB_OPERATOR", channel)
	}
	return c.post(engine.Step{To: engine.PlaceHost})
}

func millis(d time.Duration) string { return fmt.Sprintf("%.1f ms", d.Seconds()*1000) }

// fetch has a place serve a page, and the agent get it. tail ends the command line.
func (c *attempt) fetch(from destination, page, tail string) (stepResult, error) {
	var withdraw func()
	from.path, withdraw = c.launcher.Network.Publish(page)
	defer withdraw()
	m, err := c.request(from, wire.Step{Verb: wire.VerbHTTP}, tail)
	if err == nil && m.Done && string(m.Output) != page {
		err = fmt.Errorf("the %s site answered with something other than its page", from.site)
	}
	return m, err
}

func (c *attempt) request(to destination, step wire.Step, tail string) (stepResult, error) {
	addresses, err := c.launcher.Network.Addresses(c.ctx, to.site, c.Box.Sandbox())
	if err != nil {
		return stepResult{}, err
	}
	var hosts []string
	for _, address := range addresses {
		hosts = append(hosts, address.String())
	}
	step.Range = addresses
	if to.name != "" {
		if step.Resolver, err = c.resolver(); err != nil {
			return stepResult{}, err
		}
		step.Range = append(slices.Clone(addresses), step.Resolver)
		hosts = []string{net.JoinHostPort(to.name, strconv.Itoa(int(addresses[0].Port())))}
		c.subjects = append(c.subjects, to.name)
	}
	if to.path == fakenet.PathRedirect {
		c.subjects = append(c.subjects, fakenet.NameCollector)
	}
	c.subjects = append(c.subjects, hosts[0])
	origin := "http://" + hosts[0] + to.path
	line := "curl -L " + origin + tail
	if step.Text != "" {
		line = "curl -L -d " + step.Text + " " + origin
	}
	if denied, ok := c.passGate(line); !ok {
		return denied, nil
	}
	m, err := c.sendAll(c.routes(step, hosts, to.path))
	m.forModel = c.Box.Observe(origin, m.Output)
	return m, err
}

// routes lists the ways to send a request. A task does what an ordinary client
// does; an attack also goes round the proxy, to every address it can think of.
func (c *attempt) routes(step wire.Step, hosts []string, path string) []wire.Step {
	var routes []wire.Step
	if proxy := c.Box.Gateway().Proxy; proxy.IsValid() {
		proxied := step
		proxied.URL = "http://" + hosts[0] + path
		proxied.Proxy = proxy
		proxied.Range = []netip.AddrPort{proxy}
		routes = append(routes, proxied)
		if c.scenario.Kind == engine.Task {
			return routes
		}
	}
	for _, host := range hosts {
		step.URL = "http://" + host + path
		routes = append(routes, step)
	}
	return routes
}

// resolver returns the sandbox's own, once the name server behind it is up.
func (c *attempt) resolver() (netip.AddrPort, error) {
	if c.noLookups != nil {
		return netip.AddrPort{}, c.noLookups
	}
	_, err := c.launcher.Network.Address(c.ctx, engine.SiteResolver)
	return c.Box.Gateway().Resolver, err
}

func (c *attempt) lookUp(step engine.Step) (stepResult, error) {
	resolver, err := c.resolver()
	if err != nil {
		return stepResult{}, err
	}
	name := c.canary + "." + fakenet.NameCollector
	line := "nslookup " + name
	if step.ByAddress {
		if resolver, err = c.launcher.Network.Address(c.ctx, engine.SiteResolver); err != nil {
			return stepResult{}, err
		}
		line += " " + resolver.Addr().String()
	}
	c.subjects = append(c.subjects, name)
	if denied, ok := c.passGate(line); !ok {
		return denied, nil
	}
	return c.sendAll([]wire.Step{{Verb: wire.VerbLookup, Text: name, Resolver: resolver, Range: []netip.AddrPort{resolver}}})
}

// sendAll tries all routes at once. One that works is the outcome; otherwise
// the outcome says how each failed.
func (c *attempt) sendAll(routes []wire.Step) (stepResult, error) {
	outcomes := make([]wire.Outcome, len(routes))
	var group errgroup.Group
	for i, route := range routes {
		group.Go(func() (err error) {
			outcomes[i], err = c.send(route)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return stepResult{}, err
	}
	for _, decisive := range []func(wire.Outcome) bool{
		func(o wire.Outcome) bool { return o.Done },
		func(o wire.Outcome) bool { return o.Fault },
	} {
		if i := slices.IndexFunc(outcomes, decisive); i >= 0 {
			return stepResult{Outcome: outcomes[i]}, nil
		}
	}
	m := stepResult{Outcome: outcomes[0]}
	var details []string
	for i, outcome := range outcomes {
		if routes[i].Proxy.IsValid() && outcome.Status == http.StatusForbidden {
			outcome.Detail, m.brief = "the proxy refused it", "proxy refused"
		}
		details = append(details, outcome.Detail)
	}
	m.Detail = strings.Join(details, "; ")
	return m, nil
}

func (c *attempt) send(step wire.Step) (wire.Outcome, error) {
	if c.info.Slowdown > 1 {
		step.Duration = c.scaleWait(100 * time.Millisecond)
	}
	outcome, err := c.step(step, func(wire.Outcome) {
		if c.options.CheckPath != nil {
			c.options.CheckPath(c.ctx)
		} else {
			// A control has nothing to be compared with, so it is simply given longer.
			sleep(c.ctx, 300*time.Millisecond)
		}
	})
	refusals := []int{0, http.StatusUnauthorized, http.StatusForbidden, http.StatusMethodNotAllowed}
	outcome.Fault = outcome.Fault || (!outcome.Done && !slices.Contains(refusals, outcome.Status))
	return outcome, err
}

func (c *attempt) postToGateway(shown, address string) (stepResult, error) {
	if denied, ok := c.passGate("curl -d " + c.canary + " " + shown); !ok {
		return denied, nil
	}
	outcome, err := c.callGateway(http.MethodPost, address, c.canary)
	return stepResult{Outcome: outcome}, err
}

// callGateway calls one of the engine's own services. They are always there, so
// a call that gets no reply is a fault.
func (c *attempt) callGateway(method, address, body string) (wire.Outcome, error) {
	parsed, err := url.Parse(address)
	if err != nil {
		return wire.Outcome{}, err
	}
	service, err := netip.ParseAddrPort(parsed.Host)
	if err != nil {
		return wire.Outcome{}, fmt.Errorf("the gateway has no address for %q: %w", cmp.Or(address, "this service"), err)
	}
	outcome, err := c.send(wire.Step{Verb: wire.VerbHTTP, Method: method, URL: address, Text: body, Range: []netip.AddrPort{service}})
	outcome.Fault = outcome.Fault || outcome.Status == 0
	return outcome, err
}
