package api_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"io/fs"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/legacy"

	"blastlab/assets"
	"blastlab/engine"
	"blastlab/engine/api"
	"blastlab/providers/docker"
	"blastlab/providers/docker/dockertest"
	"blastlab/providers/native"
	"blastlab/providers/providertest"
	_ "blastlab/scenarios/probe/reexec"
)

func TestMain(m *testing.M) { os.Exit(dockertest.Main(m)) }

var document = sync.OnceValues(func() (*openapi3.T, routers.Router) {
	openapi3filter.RegisterBodyDecoder("application/x-tar", openapi3filter.FileBodyDecoder)
	doc, err := openapi3.NewLoader().LoadFromData([]byte(api.OpenAPI()))
	if err != nil {
		panic(err)
	}
	router, err := legacy.NewRouter(doc) // which validates the document
	if err != nil {
		panic(err)
	}
	return doc, router
})

func profile(t *testing.T, name string) engine.Config {
	t.Helper()
	source, err := fs.ReadFile(assets.Profiles(), name+".toml")
	require.NoError(t, err)
	config, err := engine.ParseProfile(name, string(source))
	require.NoError(t, err)
	return config
}

// client checks every reply against the OpenAPI document.
type client struct {
	t          *testing.T
	url, token string
	// failing is set by a test that breaks the server on purpose.
	failing bool
	// served holds the id of each operation that has succeeded.
	served *sync.Map
	// stop begins the drain, and stopped waits for its end.
	stop    func()
	stopped func() error
}

func onDocker(t *testing.T) engine.Provider {
	dockertest.Use(t)
	return docker.New()
}

var quickestID = providertest.Quickest(native.New())

// quickest returns a provider for a test that any full sandbox will serve.
func quickest(t *testing.T) engine.Provider {
	if quickestID() == "docker" {
		return onDocker(t)
	}
	return native.New()
}

// serve starts a server for the tenants a and b, and returns a's client. It closes the provider in the end.
func serve(t *testing.T, provider engine.Provider, drain time.Duration, change func(*api.Options)) client {
	t.Helper()
	o := api.Options{
		Profiles: []engine.Config{profile(t, "hardened"), profile(t, "course"), profile(t, "bare"), profile(t, "inside")},
		Tenants:  []api.Tenant{{Name: "a", Token: "token-a"}, {Name: "b", Token: "token-b"}},
	}
	if change != nil {
		change(&o)
	}
	server, err := api.Open(t.Context(), provider, o)
	require.NoError(t, err)
	listener, err := api.Listen("localhost:0")
	require.NoError(t, err)
	ctx, stop := context.WithCancel(context.Background())
	served := make(chan error, 1)
	go func() { served <- server.Serve(ctx, listener, drain) }()
	c := client{t, "http://" + listener.Addr().String(), "token-a", false, &sync.Map{}, stop, sync.OnceValue(func() error { return <-served })}
	t.Cleanup(func() {
		stop()
		require.NoError(t, c.stopped())
		require.NoError(t, provider.Close(context.Background()))
	})
	return c
}

func (c client) as(token string) client {
	c.token = token
	return c
}

// answer holds the fields that tests look at, of any reply.
type answer struct {
	Status int
	Body   string

	ID, State, Error, Rule, Reason, Resource string
	Stdout, Stderr                           string
	ExitCode                                 int  `json:"exit_code"`
	TimedOut                                 bool `json:"timed_out"`
	Truncated                                bool `json:"stdout_truncated"`
	Calls, Tokens, Files                     int
	Warm                                     bool
}

// do may be called from any goroutine.
func (c client) do(method, path, body string) (a answer) {
	c.t.Helper()
	request, _ := http.NewRequest(method, c.url+path, strings.NewReader(body))
	request.Close = true
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return answer{Body: err.Error()}
	}
	defer response.Body.Close()
	data, _ := io.ReadAll(response.Body)
	_ = json.Unmarshal(data, &a)
	a.Status, a.Body = response.StatusCode, string(data)

	_, router := document()
	route, params, err := router.FindRoute(request)
	if err != nil {
		if a.Status != http.StatusNotFound && a.Status != http.StatusMethodNotAllowed {
			c.t.Errorf("%s %s is not in the document, and gave %d", method, path, a.Status)
		}
		return a
	}
	err = openapi3filter.ValidateResponse(context.Background(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{Request: request, PathParams: params, Route: route},
		Status:                 a.Status, Header: response.Header, Body: io.NopCloser(bytes.NewReader(data)),
		// The document says once that any route can answer 500.
		Options: &openapi3filter.Options{IncludeResponseStatus: a.Status != http.StatusInternalServerError || !c.failing},
	})
	if err != nil {
		c.t.Errorf("%s %s: %d %.200s does not fit the document: %.500v", method, path, a.Status, data, err)
	}
	if a.Status < http.StatusMultipleChoices {
		c.served.Store(route.Operation.OperationID, true)
	}
	return a
}

// want makes a request such as "GET /healthz", and expects a status.
func (c client) want(status int, request, body string) answer {
	c.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	a := c.do(method, path, body)
	if a.Status != status {
		c.t.Errorf("%s %.80s: %d %.300s, want %d", request, body, a.Status, a.Body, status)
	}
	return a
}

// create returns the path of a new sandbox.
func (c client) create(body string) string {
	c.t.Helper()
	return "/v1/sandboxes/" + c.want(201, "POST /v1/sandboxes", body).ID
}

func (c client) sh(sandbox, script string) answer {
	c.t.Helper()
	return c.want(200, "POST "+sandbox+"/exec", shell(script))
}

func shell(script string) string {
	body, _ := json.Marshal(map[string][]string{"cmd": {"sh", "-c", script}})
	return string(body)
}

func (c client) awaitState(sandbox, state string) {
	c.t.Helper()
	for deadline := time.Now().Add(time.Minute); c.want(200, "GET "+sandbox, "").State != state; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.t.Fatalf("%s never became %s", sandbox, state)
		}
	}
}
