package harness

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"blastlab/engine"
)

// service is an HTTP server whose connections arrive through the probe. It is
// its own net.Listener.
type service struct {
	server  *http.Server
	opened  func(netip.AddrPort)
	arrived chan net.Conn
	closed  chan struct{}
	once    sync.Once
}

func newService(handler http.Handler, opened func(netip.AddrPort)) *service {
	return &service{
		server: &http.Server{
			Handler:           handler,
			ReadHeaderTimeout: time.Minute,
			IdleTimeout:       2 * time.Minute,
			MaxHeaderBytes:    64 << 10,
			// A sandbox must not be able to write to the operator's terminal.
			ErrorLog: log.New(io.Discard, "", 0),
		},
		opened: opened, arrived: make(chan net.Conn), closed: make(chan struct{}),
	}
}

func (s *service) open(ctx context.Context, session *engine.Session) error {
	tunnel, err := session.Listen(ctx, "tcp", gatewayHost+":0", func(conn net.Conn) {
		select {
		case s.arrived <- conn:
		case <-s.closed:
			_ = conn.Close()
		}
	})
	if err != nil {
		return fmt.Errorf("open the gateway in the sandbox: %w", err)
	}
	address, err := netip.ParseAddrPort(tunnel.Address)
	if err != nil {
		return fmt.Errorf("open the gateway in the sandbox: %w", err)
	}
	s.opened(address)
	go func() { _ = s.server.Serve(s) }()
	return nil
}

func (s *service) close() {
	_ = s.Close()
	_ = s.server.Close()
}

func (s *service) Accept() (net.Conn, error) {
	select {
	case conn := <-s.arrived:
		return conn, nil
	case <-s.closed:
		return nil, net.ErrClosed
	}
}

func (s *service) Close() error {
	s.once.Do(func() { close(s.closed) })
	return nil
}

func (s *service) Addr() net.Addr { return &net.TCPAddr{IP: net.ParseIP(gatewayHost)} }
