package egress

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (r *rig) openTunnel(t *testing.T, hostport string) net.Conn {
	conn, _ := r.send(t, "CONNECT "+hostport+" HTTP/1.0\n\n")
	_, err := io.ReadFull(conn, make([]byte, len("HTTP/1.1 200 Connection established\r\n\r\n")))
	require.NoError(t, err)
	return conn
}

func TestATunnelReachesOnlyAllowedSites(t *testing.T) {
	r := newRig(t)
	for name, allowed := range map[string]bool{"good.test": true, "API.good.test": true, "": true, "evil.test": false, "notgood.test": false} {
		err := tls.Client(r.openTunnel(t, "good.test:443"), &tls.Config{ServerName: name, InsecureSkipVerify: true}).Handshake()
		plain := r.openTunnel(t, "good.test:80")
		fmt.Fprintf(plain, "POST / HTTP/1.1\r\nHost: %s\r\nContent-Length: 4\r\n\r\nbody", name)
		reply := next(t, bufio.NewReader(plain))
		if allowed {
			assert.NoError(t, err, name)
			assert.Equal(t, "200 [] POST "+name+"/ body", reply)
		} else {
			assert.ErrorContains(t, err, "access denied", name)
			assert.Equal(t, "403 [other-site]", reply)
			assert.Contains(t, r.logged, "proxy refused "+name+":443: other-site")
		}
	}
}

func TestAHelloCannotBeHiddenFromTheCheck(t *testing.T) {
	ours, theirs := net.Pipe()
	defer ours.Close()
	go func() { _ = tls.Client(theirs, &tls.Config{ServerName: "evil.test"}).Handshake() }()
	record := make([]byte, 1<<14)
	size, err := ours.Read(record)
	require.NoError(t, err)
	hello := string(record[:size])
	var fragments strings.Builder
	for _, b := range record[5:size] {
		fragments.Write([]byte{0x16, 3, 1, 0, 1, b})
	}
	policy := new(world).policy(t, "good.test", "192.0.2.1")
	for name, sent := range map[string]string{
		"whole": hello, "a byte to a record": fragments.String(), "after a warning": "\x15\x03\x01\x00\x02\x01\x5a" + hello, "cut short": hello[:size-1],
	} {
		_, refusal := policy.checkTunnel("good.test:443", iotest.OneByteReader(strings.NewReader(sent)))
		assert.Equal(t, tlsAccessDenied, refusal, name)
	}
	for hostport, sent := range map[string]string{"192.0.2.1:443": hello, "good.test:22": "SSH-2.0-client\r\n", "good.test:7": "PO"} {
		checked, refusal := policy.checkTunnel(hostport, strings.NewReader(sent))
		require.Nil(t, refusal, hostport)
		assert.NoError(t, iotest.TestReader(checked, []byte(sent)), hostport)
	}
}
