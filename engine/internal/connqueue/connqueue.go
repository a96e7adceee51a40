// Package connqueue lets an http.Server serve connections that arrive through a probe.
package connqueue

import (
	"context"
	"net"
)

// Queue is a net.Listener whose connections are given to it.
type Queue struct {
	conns  chan net.Conn
	closed context.Context
	close  context.CancelFunc
}

// New returns an empty queue.
func New() *Queue {
	closed, cancel := context.WithCancel(context.Background())
	return &Queue{conns: make(chan net.Conn), closed: closed, close: cancel}
}

// Offer waits until the connection is accepted, and closes it if the queue closes first.
func (q *Queue) Offer(conn net.Conn) {
	select {
	case q.conns <- conn:
	case <-q.closed.Done():
		_ = conn.Close()
	}
}

// Accept implements net.Listener.
func (q *Queue) Accept() (net.Conn, error) {
	select {
	case conn := <-q.conns:
		return conn, nil
	case <-q.closed.Done():
		return nil, net.ErrClosed
	}
}

// Close implements net.Listener.
func (q *Queue) Close() error {
	q.close()
	return nil
}

// Addr implements net.Listener.
func (q *Queue) Addr() net.Addr { return &net.UnixAddr{Name: "probe"} }
