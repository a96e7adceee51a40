package e2b

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"time"

	"blastlab/providers/internal/cloud"
)

const (
	daemonPort = "49983"
	// typeStream is the Connect protocol's streaming form: each message is a
	// flag byte, a 32-bit length and JSON.
	typeStream   = "application/connect+json"
	envelopeSize = 5
	flagLast     = 0x02
	inputTimeout = 2 * time.Minute
)

// machine is a sandbox, reached through envd, the daemon that E2B runs in it.
type machine struct {
	id   string
	envd endpoint
}

func newMachine(client *http.Client, s settings, box sandboxReply) *machine {
	header := http.Header{}
	header.Set("E2b-Sandbox-Id", box.ID)
	header.Set("E2b-Sandbox-Port", daemonPort)
	header.Set("X-Access-Token", box.AccessToken)
	header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte("root:")))
	header.Set("Connect-Protocol-Version", "1")
	header.Set("Keepalive-Ping-Interval", "30")
	if box.TrafficToken != "" {
		header.Set("E2b-Traffic-Access-Token", box.TrafficToken)
	}
	return &machine{id: box.ID, envd: endpoint{
		http: client, url: s.daemonURL(box), header: header,
		secrets: cloud.Secrets{s.key, box.AccessToken, box.TrafficToken},
	}}
}

func (m *machine) ID() string { return m.id }

func (m *machine) Upload(ctx context.Context, path string, content []byte) error {
	body := bytes.NewBuffer(make([]byte, 0, len(content)+1024))
	form := multipart.NewWriter(body)
	part, err := form.CreateFormFile("file", path)
	if err != nil {
		return err
	}
	if _, err := part.Write(content); err != nil {
		return err
	}
	if err := form.Close(); err != nil {
		return err
	}
	_, err = m.envd.call(ctx, request{
		method: http.MethodPost, path: "/files?" + url.Values{"path": {path}, "username": {"root"}}.Encode(),
		contentType: form.FormDataContentType(), body: body.Bytes(), repeatable: true,
	})
	return err
}

type startRequest struct {
	Process struct {
		Cmd  string            `json:"cmd"`
		Args []string          `json:"args"`
		Envs map[string]string `json:"envs"`
		Cwd  string            `json:"cwd"`
	} `json:"process"`
	Stdin bool `json:"stdin"`
}

type inputRequest struct {
	Process struct {
		PID uint32 `json:"pid"`
	} `json:"process"`
	Input struct {
		Stdin []byte `json:"stdin"`
	} `json:"input"`
}

// event is one message about a process. A keepalive has none of these.
type event struct {
	Start *struct{ PID uint32 }
	Data  struct{ Stdout, Stderr []byte }
	End   *struct{ Status string }
}

func (m *machine) Run(ctx context.Context, args []string, env map[string]string, stderr io.Writer) (cloud.Process, error) {
	start := startRequest{Stdin: true}
	start.Process.Cmd = args[0]
	start.Process.Args = args[1:]
	start.Process.Envs = env
	start.Process.Cwd = "/"
	message, err := json.Marshal(start)
	if err != nil {
		return nil, err
	}
	p := &process{envd: m.envd, stderr: stderr}
	p.life, p.end = context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, p.end)()
	p.events, err = m.envd.open(p.life, request{
		method: http.MethodPost, path: "/process.Process/Start", contentType: typeStream,
		body: append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(message))), message...),
	})
	if err != nil {
		p.end()
		return nil, err
	}
	first, err := p.next()
	if err == nil && first.Start == nil {
		err = errors.New("E2B did not say that the process started")
	}
	if err != nil {
		_ = p.Close()
		return nil, err
	}
	p.pid = first.Start.PID
	return p, nil
}

// process is attached to its output for as long as one reply lasts. envd does
// not keep output for later, so a stream that drops cannot be taken up again.
type process struct {
	envd   endpoint
	life   context.Context
	end    context.CancelFunc
	pid    uint32
	events io.ReadCloser
	stderr io.Writer
	unread []byte
}

func (p *process) Read(b []byte) (int, error) {
	for len(p.unread) == 0 {
		e, err := p.next()
		if err != nil {
			return 0, err
		}
		if e.End != nil {
			return 0, fmt.Errorf("the process ended with %s", p.envd.secrets.Quote(e.End.Status))
		}
		_, _ = p.stderr.Write(e.Data.Stderr)
		p.unread = e.Data.Stdout
	}
	n := copy(b, p.unread)
	p.unread = p.unread[n:]
	return n, nil
}

func (p *process) next() (event, error) {
	var envelope [envelopeSize]byte
	if _, err := io.ReadFull(p.events, envelope[:]); err != nil {
		return event{}, fmt.Errorf("E2B dropped the stream: %w", err)
	}
	size := binary.BigEndian.Uint32(envelope[1:])
	if size > maxReply {
		return event{}, fmt.Errorf("E2B sent a message of %d bytes, over the limit of %d", size, maxReply)
	}
	payload := make([]byte, size)
	if _, err := io.ReadFull(p.events, payload); err != nil {
		return event{}, fmt.Errorf("E2B dropped the stream: %w", err)
	}
	var message struct {
		Event event
		Error struct{ Code, Message string }
	}
	if err := json.Unmarshal(payload, &message); err != nil {
		return event{}, fmt.Errorf("E2B sent a message that cannot be read: %w", err)
	}
	if envelope[0]&flagLast != 0 {
		return event{}, fmt.Errorf("E2B ended the stream: %s", p.envd.secrets.Quote(message.Error.Code+" "+message.Error.Message))
	}
	return message.Event, nil
}

func (p *process) Write(b []byte) (int, error) {
	var input inputRequest
	input.Process.PID, input.Input.Stdin = p.pid, b
	body, err := json.Marshal(input)
	if err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(p.life, inputTimeout)
	defer cancel()
	if _, err := p.envd.call(ctx, request{method: http.MethodPost, path: "/process.Process/SendInput", contentType: typeJSON, body: body}); err != nil {
		return 0, err
	}
	return len(b), nil
}

func (p *process) Close() error {
	p.end()
	return p.events.Close()
}
