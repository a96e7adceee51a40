package agent

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/hashicorp/yamux"

	"blastlab/engine/wire"
	"blastlab/scenarios/probe/internal/act"
)

const (
	maxDatagram = 4096
	// retryPause follows a temporary error, such as running out of file descriptors. A
	// listener that gave up would make the sandbox look cut off.
	retryPause = 10 * time.Millisecond
)

// listen carries a listener's traffic to the engine until the engine closes conn.
func (a *agent) listen(r wire.Request, conn *yamux.Stream) {
	listener, address, err := a.bind(r, wire.Accepted{Listener: conn.StreamID()})
	if err == nil {
		defer listener.Close()
	}
	if wire.Send(wire.NewStream(conn), withError(wire.Reply{Text: address}, err)) == nil && err == nil {
		_, _ = io.Copy(io.Discard, conn)
	}
}

func (a *agent) bind(r wire.Request, from wire.Accepted) (io.Closer, string, error) {
	config := net.ListenConfig{Control: func(_, _ string, raw syscall.RawConn) error { return raw.Control(allowUnassigned) }}
	config.SetMultipathTCP(false)
	if r.Network == "udp" {
		socket, err := config.ListenPacket(context.Background(), r.Network, r.Address)
		if err != nil {
			return nil, "", err
		}
		go a.forwardDatagrams(socket, from)
		return socket, socket.LocalAddr().String(), nil
	}
	address := r.Address
	if r.Network == "unix" {
		var release func()
		address, release = act.ShortSocketPath(address)
		defer release()
	}
	listener, err := config.Listen(context.Background(), r.Network, address)
	if err != nil {
		return nil, "", err
	}
	if socket, ok := listener.(*net.UnixListener); ok && !act.IsAbstract(address) {
		// A shortened name means another file once it is released.
		socket.SetUnlinkOnClose(address == r.Address)
		// As with decoy files, the mount must decide who can connect.
		if err := os.Chmod(r.Address, 0o666); err != nil {
			return nil, "", errors.Join(err, listener.Close())
		}
	}
	go a.forwardConnections(listener, from)
	return listener, listener.Addr().String(), nil
}

func (a *agent) open(from wire.Accepted) (*yamux.Stream, error) {
	conn, err := a.mux.OpenStream()
	if err != nil {
		return nil, err
	}
	return conn, wire.Send(wire.NewStream(conn), from)
}

func (a *agent) forwardConnections(listener net.Listener, from wire.Accepted) {
	for {
		client, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(retryPause)
			continue
		}
		go func() {
			defer client.Close()
			if engine, err := a.open(from); err == nil {
				splice(client, engine)
			}
		}()
	}
}

// splice copies both ways, passing on each side's half-close.
func splice(client net.Conn, engine *yamux.Stream) {
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		_, _ = io.Copy(engine, client)
		_ = engine.Close()
	}()
	if _, err := io.Copy(client, engine); err != nil {
		_ = client.Close()
	} else if half, ok := client.(interface{ CloseWrite() error }); ok {
		_ = half.CloseWrite()
	}
	<-sent
}

func (a *agent) forwardDatagrams(socket net.PacketConn, from wire.Accepted) {
	buffer := make([]byte, maxDatagram)
	for {
		n, sender, err := socket.ReadFrom(buffer)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(retryPause)
			continue
		}
		query := bytes.Clone(buffer[:n])
		go func() {
			conn, err := a.open(from)
			if err != nil {
				return
			}
			defer conn.Close()
			stream := wire.NewStream(conn)
			if stream.WriteFrame(wire.FrameData, query) != nil {
				return
			}
			if _, reply, err := stream.ReadFrame(); err == nil {
				_, _ = socket.WriteTo(reply, sender)
			}
		}()
	}
}
