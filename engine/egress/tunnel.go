package egress

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// maxGreeting bounds what is held back while a tunnel's first message is read.
const maxGreeting = 128 << 10

var (
	// tlsStarts holds every kind of record, since servers skip some that come before the hello.
	tlsStarts  = []string{"\x14\x03", "\x15\x03", "\x16\x03", "\x17\x03"}
	httpStarts = []string{"GET ", "HEAD ", "POST ", "PUT ", "PATCH ", "DELETE ", "OPTIONS ", "TRACE ", "CONNECT "}

	tlsAccessDenied = []byte{0x15, 3, 3, 0, 2, 2, 49}
	httpForbidden   = []byte("HTTP/1.1 403 Forbidden\r\n" + ReasonHeader + ": " + ReasonOtherSite + "\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
)

// checkTunnel reads the first message that a client sends through a tunnel to
// hostport. One address often serves many sites, and that message picks one. It
// returns all of the client's bytes, or else a refusal in the client's protocol.
func (p Policy) checkTunnel(hostport string, client io.Reader) (checked io.Reader, refusal []byte) {
	to, tunnel := p.judgeHostPort(hostport)
	// A listed address is allowed with every site that it serves.
	if p.Mode == AllowAll || to.addr.IsValid() {
		return client, nil
	}
	var read bytes.Buffer
	greeting := bufio.NewReader(io.TeeReader(io.LimitReader(client, maxGreeting), &read))
	var site string
	var err error
	switch {
	case startsWith(greeting, tlsStarts):
		site, err = serverName(greeting)
		refusal = tlsAccessDenied
	case startsWith(greeting, httpStarts):
		site, err = requestedHost(greeting)
		refusal = httpForbidden
	}
	if err != nil {
		_ = p.refuse(tunnel, ReasonBadHost)
		return nil, refusal
	}
	if _, asked := p.judge(ViaProxy, site, tunnel.Port); site != "" && !asked.Allowed {
		_ = p.refuse(asked, ReasonOtherSite)
		return nil, refusal
	}
	return io.MultiReader(&read, client), nil
}

// startsWith waits for another byte only while those so far could begin one of starts.
func startsWith(r *bufio.Reader, starts []string) bool {
	for size := 1; ; size++ {
		head, err := r.Peek(size)
		begins := func(start string) bool { return strings.HasPrefix(start, string(head)) }
		if err != nil || !slices.ContainsFunc(starts, begins) {
			return false
		}
		if slices.Contains(starts, string(head)) {
			return true
		}
	}
}

var errHelloRead = errors.New("the hello has been read")

// serverName returns the name in a TLS hello, which may have none.
func serverName(hello io.Reader) (name string, err error) {
	err = tls.Server(readOnlyConn{from: hello}, &tls.Config{GetConfigForClient: func(info *tls.ClientHelloInfo) (*tls.Config, error) {
		name = info.ServerName
		return nil, errHelloRead
	}}).Handshake()
	if errors.Is(err, errHelloRead) {
		return name, nil
	}
	return "", err
}

func requestedHost(head *bufio.Reader) (string, error) {
	request, err := http.ReadRequest(head)
	if err != nil {
		return "", err
	}
	return (&url.URL{Host: request.Host}).Hostname(), nil
}

// readOnlyConn gives crypto/tls a hello to parse, and drops its answer.
type readOnlyConn struct {
	net.Conn
	from io.Reader
}

func (c readOnlyConn) Read(p []byte) (int, error)  { return c.from.Read(p) }
func (c readOnlyConn) Write(p []byte) (int, error) { return len(p), nil }
