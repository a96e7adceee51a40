package engine

import (
	"context"
	"fmt"
	"net"
	"time"

	"github.com/hashicorp/yamux"

	"blastlab/engine/wire"
)

// Tunnel is a listener at the probe's end whose traffic comes to the engine.
// It is how a sandbox with no route reaches the proxy, and how the range's
// containers reach its services.
type Tunnel struct {
	// Address is where the probe listens, with the port it was given.
	Address string
	session *Session
	conn    *yamux.Stream
}

// Listen has the probe listen on a "tcp" or "unix" address, which need not be
// assigned yet. Each connection is passed to serve, in a goroutine of its own.
// Closing such a connection closes its sending side first, like CloseWrite.
func (s *Session) Listen(ctx context.Context, network, address string, serve func(net.Conn)) (*Tunnel, error) {
	return s.listen(ctx, network, address, func(conn *yamux.Stream) { serve(conn) })
}

// ListenPacket has the probe listen on a UDP address. answer returns the reply
// to each datagram, or nil for none.
func (s *Session) ListenPacket(ctx context.Context, address string, answer func(query []byte) []byte) (*Tunnel, error) {
	return s.listen(ctx, "udp", address, func(conn *yamux.Stream) {
		defer conn.Close()
		stream := wire.NewStream(conn)
		if _, query, err := stream.ReadFrame(); err == nil {
			if reply := answer(query); reply != nil {
				_ = stream.WriteFrame(wire.FrameData, reply)
			}
		}
	})
}

func (s *Session) listen(ctx context.Context, network, address string, serve func(*yamux.Stream)) (*Tunnel, error) {
	conn, err := s.mux.OpenStream()
	if err != nil {
		return nil, ErrSandboxGone
	}
	tunnel := &Tunnel{session: s, conn: conn}
	s.mu.Lock()
	s.listeners[conn.StreamID()] = serve
	s.mu.Unlock()

	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })()
	stream := wire.NewStream(conn)
	var reply wire.Reply
	if err = wire.Send(stream, wire.Request{Op: wire.OpListen, Network: network, Address: address}); err == nil {
		reply, err = wire.Receive[wire.Reply](stream, nil, nil)
	}
	switch {
	case ctx.Err() != nil:
		err = ctx.Err()
	case err != nil:
		err = fmt.Errorf("%w: %w", ErrSandboxGone, err)
	default:
		err = replyError(reply)
	}
	if err != nil {
		_ = tunnel.Close()
		return nil, err
	}
	tunnel.Address = reply.Text
	return tunnel, nil
}

// Close stops listening. Connections that are open stay open.
func (t *Tunnel) Close() error {
	t.session.mu.Lock()
	delete(t.session.listeners, t.conn.StreamID())
	t.session.mu.Unlock()
	return t.conn.Close()
}

// maxTunnelled bounds the connections that one sandbox can make the engine hold.
const maxTunnelled = 512

func (s *Session) acceptStreams() {
	for {
		conn, err := s.mux.AcceptStream()
		if err != nil {
			return
		}
		if s.mux.NumStreams() > maxTunnelled {
			_ = conn.Close()
			continue
		}
		go func() {
			accepted, err := wire.Receive[wire.Accepted](wire.NewStream(conn), nil, nil)
			s.mu.Lock()
			serve := s.listeners[accepted.Listener]
			s.mu.Unlock()
			if err != nil || serve == nil {
				_ = conn.Close()
				return
			}
			serve(conn)
		}()
	}
}
