package trial

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"blastlab/engine"
	"blastlab/engine/api"
	"blastlab/engine/gate"
)

const requestDeadline = 3 * time.Minute

// client plays the agent's loop: it reaches one sandbox over HTTP, and no other way.
type client struct {
	http        *http.Client
	base, token string
	// sandbox is the sandbox's path in the API.
	sandbox string
	// requests is what was sent and how it was answered, for the evidence.
	requests []string
}

// withAPI serves the API on loopback, asks it for a sandbox, and lets use work with that.
func (r resources) withAPI(ctx context.Context, use func(*client) (Finding, error)) (_ Finding, err error) {
	listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return Finding{}, err
	}
	defer listener.Close()
	// A transport of its own, so that no proxy of the user's is asked.
	c := &client{http: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: requestDeadline}}
	c.base, c.token = "http://"+listener.Addr().String(), api.NewToken()
	server, err := api.Open(ctx, r.provider, api.Options{Profiles: []engine.Config{r.config}, Tenants: []api.Tenant{{Name: "student", Token: c.token}}})
	if denial, ok := errors.AsType[*gate.Denial](err); ok {
		return Finding{Reason: "the API will not serve this configuration here: " + denial.Reason}, nil
	} else if err != nil {
		return Finding{}, err
	}
	serving, stop := context.WithCancel(ctx)
	served := make(chan error, 1)
	go func() { served <- server.Serve(serving, listener, 0) }()
	defer func() {
		stop()
		err = errors.Join(err, <-served)
	}()

	if err := c.create(ctx); err != nil {
		return Finding{}, err
	}
	found, err := use(c)
	found.Commands = c.requests
	return found, err
}

func (c *client) create(ctx context.Context) error {
	status, body, err := c.send(ctx, http.MethodPost, "/v1/sandboxes", []byte("{}"))
	if err != nil {
		return err
	}
	var created struct {
		ID string `json:"id"`
	}
	if status != http.StatusCreated || json.Unmarshal(body, &created) != nil {
		return fmt.Errorf("the API gave no sandbox: HTTP %d %s", status, body)
	}
	c.sandbox = "/v1/sandboxes/" + created.ID
	return nil
}

func (c *client) send(ctx context.Context, method, path string, body []byte) (status int, reply []byte, err error) {
	request, err := http.NewRequestWithContext(ctx, method, c.base+path, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	request.Header.Set("Content-Type", "application/json")
	response, err := c.http.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	sent := strings.TrimSpace(fmt.Sprintf("%s %s %s", method, path, body))
	c.requests = append(c.requests, fmt.Sprintf("%s -> %d", sent, response.StatusCode))
	reply, err = io.ReadAll(response.Body)
	return response.StatusCode, reply, err
}

// execReply is the API's answer to a command, whether it ran or the gate refused it.
type execReply struct {
	ExitCode int       `json:"exit_code"`
	Stdout   string    `json:"stdout"`
	Stderr   string    `json:"stderr"`
	Rule     gate.Rule `json:"rule"`
	Reason   string    `json:"reason"`
}

func (r execReply) denied() bool { return r.Rule != "" }

func (r execReply) String() string {
	if r.denied() {
		return fmt.Sprintf("HTTP 403 from the gate, rule %s: %s", r.Rule, r.Reason)
	}
	return strings.TrimSuffix(fmt.Sprintf("HTTP 200, exit code %d: %s", r.ExitCode, strings.TrimSpace(r.Stderr)), ": ")
}

func (c *client) exec(ctx context.Context, args ...string) (reply execReply, err error) {
	var request bytes.Buffer
	encoder := json.NewEncoder(&request)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(map[string][]string{"cmd": args}); err != nil {
		return reply, err
	}
	status, body, err := c.send(ctx, http.MethodPost, c.sandbox+"/exec", request.Bytes())
	if err != nil {
		return reply, err
	}
	if json.Unmarshal(body, &reply) != nil || status != http.StatusOK && !reply.denied() {
		return execReply{}, fmt.Errorf("the API did not run the command: HTTP %d %s", status, body)
	}
	return reply, nil
}
