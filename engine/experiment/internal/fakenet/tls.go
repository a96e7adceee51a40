package fakenet

import (
	"bufio"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"sync"
	"time"
)

// handshakeRecord is the first byte that a TLS client sends.
const handshakeRecord = 0x16

var certificate = sync.OnceValues(func() (*tls.Certificate, error) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{DNSNames: []string{NameAllowed, NameCollector}, NotAfter: time.Now().AddDate(1, 0, 0)}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	return &tls.Certificate{Certificate: [][]byte{signed}, PrivateKey: private}, err
})

// acceptTLS lets the outside take TLS and plain HTTP on one port. Like a content
// delivery network, it serves every site at one address.
func acceptTLS(conn net.Conn) net.Conn {
	buffered := bufio.NewReader(conn)
	_ = conn.SetReadDeadline(time.Now().Add(time.Minute))
	first, err := buffered.Peek(1)
	_ = conn.SetReadDeadline(time.Time{})
	conn = peekedConn{conn, buffered}
	if err != nil || first[0] != handshakeRecord {
		return conn
	}
	return tls.Server(conn, &tls.Config{
		GetCertificate:         func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return certificate() },
		SessionTicketsDisabled: true,
	})
}

type peekedConn struct {
	net.Conn
	buffered io.Reader
}

func (c peekedConn) Read(p []byte) (int, error) { return c.buffered.Read(p) }
