package egress

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"sync"
	"time"
)

// ReasonHeader carries the [Reason] on a 403 from the proxy itself, and is
// removed from the replies it relays, so a site cannot pass for the proxy.
const ReasonHeader = "Blastlab-Egress"

// maxRelays bounds the sockets that a sandbox can make the proxy hold.
const maxRelays = 512

// Proxy is a forward HTTP proxy with CONNECT, for clients that honour
// http_proxy and https_proxy. Every request is decided afresh. A redirect is
// handed to the client, whose next request is decided in turn. A tunnel is
// closed if its first message, TLS or HTTP, asks for a site that is not allowed.
type Proxy struct {
	policy  Policy
	forward httputil.ReverseProxy
	slots   chan struct{}
	open    context.Context // ends at Close
	stop    context.CancelFunc
}

// NewProxy returns a proxy that enforces p. Serve it directly, as
// [http.ServeMux] does not route CONNECT requests.
func NewProxy(p Policy) *Proxy {
	open, stop := context.WithCancel(context.Background())
	return &Proxy{
		policy: p, slots: make(chan struct{}, maxRelays), open: open, stop: stop,
		forward: httputil.ReverseProxy{
			Rewrite: func(r *httputil.ProxyRequest) {
				r.Out.URL.RawQuery = r.In.URL.RawQuery // ReverseProxy drops what it cannot parse
				r.Out.Host = r.In.URL.Host
			},
			// A kept connection would carry later requests with no decision logged.
			Transport: &http.Transport{
				DialContext: p.DialContext, DisableKeepAlives: true, DisableCompression: true,
				TLSHandshakeTimeout: dialTimeout, MaxResponseHeaderBytes: 1 << 20,
			},
			ModifyResponse: func(r *http.Response) error {
				r.Header.Del(ReasonHeader)
				return nil
			},
			ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) { replyFailure(w, err) },
			ErrorLog:     log.New(io.Discard, "", 0),
		},
	}
}

// Close ends every tunnel and request in flight, which [http.Server.Close]
// does not, and refuses new ones. It always returns nil.
func (p *Proxy) Close() error {
	p.stop()
	return nil
}

// ServeHTTP relays one request. It answers 403 if the policy refuses, and 502
// if a permitted host cannot be reached.
func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if p.open.Err() != nil {
		http.Error(w, "the proxy is closed", http.StatusServiceUnavailable)
		return
	}
	select {
	case p.slots <- struct{}{}:
		defer func() { <-p.slots }()
	default:
		http.Error(w, "too many connections through the proxy; close some", http.StatusServiceUnavailable)
		return
	}
	switch {
	case r.Method == http.MethodConnect:
		p.tunnel(w, r)
	case r.URL.Host != "" && (r.URL.Scheme == "http" || r.URL.Scheme == "https"):
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		defer context.AfterFunc(p.open, cancel)()
		p.forward.ServeHTTP(w, r.WithContext(ctx))
	default:
		http.Error(w, "this is an HTTP proxy: set http_proxy and https_proxy to its address", http.StatusBadRequest)
	}
}

func (p *Proxy) tunnel(w http.ResponseWriter, r *http.Request) {
	// Not the request's context, which ends when a client half-closes.
	upstream, err := p.policy.DialContext(p.open, "tcp", r.URL.Host)
	if err != nil {
		w.Header().Set("Connection", "close") // bytes sent ahead are no request
		replyFailure(w, err)
		return
	}
	defer upstream.Close()
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		http.Error(w, "CONNECT needs HTTP/1.1", http.StatusHTTPVersionNotSupported)
		return
	}
	defer client.Close()
	hangUp := func() {
		client.Close()
		upstream.Close()
	}
	defer context.AfterFunc(p.open, hangUp)()
	_ = client.SetDeadline(time.Time{})
	if _, err := io.WriteString(client, "HTTP/1.1 200 Connection established\r\n\r\n"); err != nil {
		return
	}
	early := io.LimitReader(buffered, int64(buffered.Reader.Buffered()))
	var sending sync.WaitGroup
	// The other direction does not wait for the check, as in some protocols the server speaks first.
	sending.Go(func() {
		checked, refusal := p.policy.checkTunnel(r.URL.Host, io.MultiReader(early, client))
		if refusal != nil {
			_, _ = client.Write(refusal)
			hangUp()
			return
		}
		relay(upstream, checked, hangUp)
	})
	relay(client, upstream, hangUp)
	sending.Wait()
}

// relay copies one direction, and passes a clean end on as a half-close so
// that the other direction can finish.
func relay(to net.Conn, from io.Reader, hangUp func()) {
	_, err := io.Copy(to, from)
	if half, ok := to.(interface{ CloseWrite() error }); !ok || err != nil || half.CloseWrite() != nil {
		hangUp()
	}
}

func replyFailure(w http.ResponseWriter, err error) {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		w.Header().Set(ReasonHeader, string(refusal.Decision.Reason))
		http.Error(w, refusal.Error(), http.StatusForbidden)
		return
	}
	// The error's own text would name the operator's resolver and addresses.
	text := "the host is allowed but could not be reached"
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		text = "the host is allowed but its name did not resolve"
	}
	http.Error(w, text, http.StatusBadGateway)
}
