package kubernetes

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"blastlab/engine/text"
)

// The first byte of each message of an exec names its channel.
const (
	channelStdin = iota
	channelStdout
	channelStderr
	channelStatus
)

const (
	maxMessage = 32 << 10
	// keepAlive is below the idle timeouts of common load balancers.
	keepAlive = 20 * time.Second
)

// process is a command in a container. Reads are its stdout, and writes its stdin.
type process struct {
	conn   *websocket.Conn
	life   context.Context
	end    context.CancelFunc
	unread []byte
	stderr text.Buffer
	// spoke is true once it has printed anything, and so has surely started.
	spoke atomic.Bool
}

// exec starts a command. Unlike attach, it leaves nothing in the node's log.
func (c *client) exec(ctx context.Context, podPath, container string, command ...string) (*process, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	query := url.Values{"container": {container}, "command": command, "stdin": {"true"}, "stdout": {"true"}, "stderr": {"true"}}
	conn, response, err := websocket.Dial(ctx, c.url(podPath+"/exec?"+query.Encode()), &websocket.DialOptions{ //nolint:bodyclose // the library closes it
		HTTPClient: c.http, Subprotocols: []string{"v5.channel.k8s.io", "v4.channel.k8s.io"},
	})
	if err != nil && response != nil && response.Body != nil {
		return nil, statusOf(response)
	}
	if err != nil {
		return nil, err
	}
	conn.SetReadLimit(4 << 20)
	p := &process{conn: conn, stderr: text.Buffer{Limit: 1 << 10}}
	p.life, p.end = context.WithCancel(context.Background())
	go p.keepAlive()
	return p, nil
}

// keepAlive sends empty input, which reaches every hop up to the node.
func (p *process) keepAlive() {
	for pause(p.life, keepAlive) == nil {
		_ = p.conn.Write(p.life, websocket.MessageBinary, []byte{channelStdin})
	}
}

func (p *process) Read(into []byte) (int, error) {
	for len(p.unread) == 0 {
		_, message, err := p.conn.Read(p.life)
		switch {
		case err != nil:
			return 0, err
		case len(message) < 2:
		case message[0] == channelStdout:
			p.spoke.Store(true)
			p.unread = message[1:]
		case message[0] == channelStderr:
			_, _ = p.stderr.Write(message[1:])
		case message[0] == channelStatus:
			return 0, p.ending(message[1:])
		}
	}
	n := copy(into, p.unread)
	p.unread = p.unread[n:]
	return n, nil
}

func (p *process) ending(report []byte) error {
	var status struct {
		Message string `json:"message"`
	}
	if json.Unmarshal(report, &status) != nil || status.Message == "" {
		return io.EOF
	}
	return errors.New(text.Line(strings.TrimSpace(status.Message + " " + p.stderr.String())))
}

func (p *process) Write(data []byte) (written int, err error) {
	for written < len(data) {
		part := data[written:min(written+maxMessage, len(data))]
		if err := p.conn.Write(p.life, websocket.MessageBinary, append([]byte{channelStdin}, part...)); err != nil {
			return written, err
		}
		written += len(part)
	}
	return written, nil
}

func (p *process) Close() error {
	p.end()
	_ = p.conn.CloseNow()
	return nil
}
