package e2b

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"blastlab/providers/internal/cloud"
	"blastlab/providers/internal/cloud/cloudtest"
)

const (
	testKey  = "e2b_0123456789abcdef0123456789abcdef01234567"
	pageSize = 2
)

// standIn serves E2B's control API and envd from their published specifications.
// It shares no type with the client, and fails the test on a request that the
// real service would refuse or misread.
type standIn struct {
	cloudtest.Subject
	t   *testing.T
	env map[string]string

	mu sync.Mutex
	// mishaps answer, once each, the next requests whose path ends in their key.
	mishaps   map[string][]http.HandlerFunc
	requests  int
	processes map[string]*cloudtest.Process
	streams   []context.CancelFunc
}

func newStandIn(t *testing.T) *standIn {
	s := &standIn{t: t, mishaps: map[string][]http.HandlerFunc{}, processes: map[string]*cloudtest.Process{}}
	s.Fleet, s.Secret = cloudtest.NewFleet(t), testKey
	api, envd := http.NewServeMux(), http.NewServeMux()
	api.HandleFunc("POST /v2/sandboxes", s.keyed(s.create))
	api.HandleFunc("POST /sandboxes", s.keyed(s.create))
	api.HandleFunc("GET /v2/sandboxes", s.keyed(s.list))
	api.HandleFunc("DELETE /sandboxes/{id}", s.keyed(s.kill))
	envd.HandleFunc("POST /files", s.proxied(s.upload))
	envd.HandleFunc("POST /process.Process/Start", s.proxied(s.start))
	envd.HandleFunc("POST /process.Process/SendInput", s.proxied(s.sendInput))
	s.env = map[string]string{"E2B_API_KEY": testKey, "E2B_API_URL": s.serve(api), "E2B_SANDBOX_URL": s.serve(envd)}
	s.Provider = s.newProvider()
	t.Cleanup(func() { _ = s.Close(context.Background()) })
	return s
}

func (s *standIn) newProvider() *cloud.Provider {
	return cloud.New(newVendor(func(name string) string { return s.env[name] }, loopbackTransport()))
}

// loopbackTransport cannot leave this machine, whatever a test sets or a reply says.
func loopbackTransport() *http.Transport {
	transport := newTransport()
	transport.Proxy = nil
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		if !strings.HasPrefix(address, "127.0.0.1:") {
			return nil, &net.OpError{Op: "dial", Net: network, Err: fmt.Errorf("a test may not reach %s", address)}
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	return transport
}

func (s *standIn) serve(mux *http.ServeMux) string {
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { s.reject(w, "no route %s %s", r.Method, r.URL) })
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.handlerFor(r, mux.ServeHTTP)(w, r)
	}))
	s.t.Cleanup(server.Close)
	return server.URL
}

func (s *standIn) handlerFor(r *http.Request, usual http.HandlerFunc) http.HandlerFunc {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests++
	for suffix, queue := range s.mishaps {
		if strings.HasSuffix(r.URL.Path, suffix) && len(queue) > 0 {
			s.mishaps[suffix] = queue[1:]
			_, _ = io.Copy(io.Discard, r.Body)
			return queue[0]
		}
	}
	return usual
}

func (s *standIn) next(pathSuffix string, handlers ...http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.mishaps[pathSuffix] = append(s.mishaps[pathSuffix], handlers...)
}

func (s *standIn) requestCount() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests
}

func fail(w http.ResponseWriter, status int, message string) {
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]any{"code": status, "message": message})
}

func (s *standIn) reject(w http.ResponseWriter, format string, args ...any) {
	s.t.Errorf("stand-in: "+format, args...)
	fail(w, http.StatusBadRequest, "bad request")
}

// decodeStrictly refuses unknown fields and, unlike encoding/json, wrong case.
func decodeStrictly[T any](data []byte, into *T) error {
	if err := json.Unmarshal(data, into); err != nil {
		return err
	}
	again, _ := json.Marshal(into)
	var sent, understood any
	_, _ = json.Unmarshal(data, &sent), json.Unmarshal(again, &understood)
	if !reflect.DeepEqual(sent, understood) {
		return fmt.Errorf("got %.500s, which reads as %.500s", data, again)
	}
	return nil
}

func (s *standIn) keyed(handler http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if key := r.Header.Get("X-API-Key"); key != testKey {
			fail(w, http.StatusUnauthorized, "Invalid API key "+key)
			return
		}
		handler(w, r)
	}
}

var plainLabel = regexp.MustCompile(`^[A-Za-z0-9-]+$`)

func (s *standIn) create(w http.ResponseWriter, r *http.Request) {
	var order struct {
		TemplateID string            `json:"templateID"`
		Timeout    int32             `json:"timeout"`
		AutoPause  bool              `json:"autoPause"`
		Metadata   map[string]string `json:"metadata"`
		Internet   bool              `json:"allow_internet_access"`
		Network    struct {
			Public bool `json:"allowPublicTraffic"`
		} `json:"network"`
		Secure bool `json:"secure,omitempty"`
	}
	body, _ := io.ReadAll(r.Body)
	if err := decodeStrictly(body, &order); err != nil || r.Header.Get("Content-Type") != "application/json" ||
		order.Timeout <= 0 || order.AutoPause || order.Network.Public || order.Secure != (r.URL.Path == "/sandboxes") {
		s.reject(w, "create with %s: %v", body, err)
		return
	}
	for name, value := range order.Metadata {
		if !plainLabel.MatchString(name + value) {
			s.t.Errorf("stand-in: the label %s=%s would not survive the list filter", name, value)
		}
	}
	switch refusal := s.Fleet.Faults().Refusal; {
	case refusal != "":
		fail(w, http.StatusBadRequest, refusal)
	case order.TemplateID != "base":
		fail(w, http.StatusNotFound, fmt.Sprintf("template '%s' not found", order.TemplateID))
	case order.Timeout > 3600:
		fail(w, http.StatusBadRequest, "Timeout cannot be greater than 1 hours")
	default:
		m, reply := s.Fleet.Create(cloud.Request{Labels: order.Metadata, Lifetime: time.Duration(order.Timeout) * time.Second, Offline: !order.Internet})
		if !reply {
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(http.StatusCreated)
		_, _ = fmt.Fprintf(w, `{"sandboxID":%q,"templateID":"base","envdVersion":"0.6.13","clientID":"x","domain":null,
			"envdAccessToken":"token-%[1]s","trafficAccessToken":"traffic-%[1]s"}`, m.ID)
	}
}

func (s *standIn) list(w http.ResponseWriter, r *http.Request) {
	filter, err := url.ParseQuery(r.FormValue("metadata"))
	if limit, _ := strconv.Atoi(r.FormValue("limit")); err != nil || limit < 1 || limit > 100 || r.FormValue("state") != "running,paused" {
		s.reject(w, "list with %s", r.URL.RawQuery)
		return
	}
	labels := cloud.Labels{}
	for name := range filter {
		labels[name] = filter.Get(name)
	}
	// The cursor needs escaping, as the real one's base64 does.
	after, _ := strconv.Atoi(strings.TrimPrefix(r.FormValue("nextToken"), "a+b/="))
	page := []map[string]any{}
	for _, m := range s.Fleet.Living(labels) {
		if m.Number > after && len(page) < pageSize {
			page = append(page, map[string]any{"sandboxID": m.ID, "state": "running", "metadata": m.Order.Labels})
			if len(page) == pageSize {
				w.Header().Set("X-Next-Token", fmt.Sprint("a+b/=", m.Number))
			}
		}
	}
	_ = json.NewEncoder(w).Encode(page)
}

func (s *standIn) kill(w http.ResponseWriter, r *http.Request) {
	switch m := s.Fleet.Get(r.PathValue("id")); {
	case m == nil:
		fail(w, http.StatusNotFound, "sandbox doesn't exist")
	case s.Fleet.Faults().Unkillable:
		fail(w, http.StatusConflict, "not now")
	default:
		m.Kill()
		w.WriteHeader(http.StatusNoContent)
	}
}
