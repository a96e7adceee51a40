package e2b

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"blastlab/engine"
	"blastlab/providers/internal/cloud"
	"blastlab/providers/internal/cloud/cloudtest"
	"blastlab/providers/providertest"
)

func TestConformance(t *testing.T) {
	cloudtest.NeedMachines(t, id)
	s := newStandIn(t)
	providertest.Run(t, func(*testing.T) engine.Provider { return s.newProvider() })
}

func TestCloudPromises(t *testing.T) {
	cloudtest.Run(t, func(t *testing.T) cloudtest.Subject { return newStandIn(t).Subject })
}

func status(code int, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if len(header) > 0 {
			w.Header().Set(header[0], header[1])
		}
		fail(w, code, "as the test asked")
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "e2b_") {
		t.Errorf("got %v, want an error with %q and no key", err, want)
	}
}

func TestAnOlderServerIsAskedByItsOwnRoute(t *testing.T) {
	for code, message := range map[int]string{
		http.StatusMethodNotAllowed: "", http.StatusNotFound: "404 page not found", http.StatusBadRequest: "validation error: method not allowed",
	} {
		s := newStandIn(t)
		s.next("/v2/sandboxes", func(w http.ResponseWriter, _ *http.Request) { fail(w, code, message) })
		v := newVendor(func(name string) string { return s.env[name] }, loopbackTransport())
		machine, err := v.Create(t.Context(), cloud.Request{Lifetime: time.Minute})
		if assert.NoError(t, err, "after %d", code) {
			assert.Equal(t, 2, s.requestCount())
			assert.NoError(t, v.Kill(t.Context(), machine.ID()))
		}
	}
}

func TestASandboxWithoutAnAccessTokenIsRefused(t *testing.T) {
	s := newStandIn(t)
	s.next("/v2/sandboxes", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"sandboxID":"open"}`) })
	v := newVendor(func(name string) string { return s.env[name] }, loopbackTransport())
	_, err := v.Create(t.Context(), cloud.Request{Lifetime: time.Minute})
	wantError(t, err, "no access token")
	assert.ErrorIs(t, err, cloud.ErrInDoubt)
}

func TestCheckSendsNothing(t *testing.T) {
	for _, tc := range []struct{ name, value, want string }{
		{"E2B_API_KEY", testKey + "\r\n", ""},
		{"E2B_API_KEY", "", "E2B_API_KEY is not set; set it"},
		{"E2B_API_KEY", `"` + testKey + `"`, "copy the key again"},
		{"E2B_API_URL", "http://api.e2b.test", "E2B_API_URL is neither"},
		{"E2B_API_URL", "api.e2b.test", "E2B_API_URL is neither"},
		{"E2B_SANDBOX_URL", "http://127.0.0.1.e2b.test", "E2B_SANDBOX_URL is neither"},
		{"E2B_DOMAIN", "https://e2b.test", "E2B_DOMAIN is not a domain"},
	} {
		s := newStandIn(t)
		s.env[tc.name] = tc.value
		_, err := s.Check(t.Context())
		if tc.want != "" {
			wantError(t, err, tc.want)
			if _, err := s.Leftovers(t.Context()); err != nil {
				t.Errorf("listing leftovers without an account: %v", err)
			}
		}
		if errors.As(err, new(*engine.UnavailableError)) != (tc.want != "") || s.requestCount() > 0 {
			t.Errorf("%s=%q: %v after %d requests", tc.name, tc.value, err, s.requestCount())
		}
	}
}

func TestAddresses(t *testing.T) {
	for _, tc := range []struct{ domain, replied, api, daemon string }{
		{"", "", "https://api.e2b.app", "https://sandbox.e2b.app"},
		{"own.test", "", "https://api.own.test", "https://49983-abc.own.test"},
		{"", "eu.test", "https://api.e2b.app", "https://49983-abc.eu.test"},
	} {
		env := map[string]string{"E2B_API_KEY": testKey, "E2B_DOMAIN": tc.domain}
		s, err := (&vendor{getenv: func(name string) string { return env[name] }}).settings()
		if daemon := s.daemonURL(sandboxReply{ID: "abc", Domain: tc.replied}); err != nil || s.apiURL != tc.api || daemon != tc.daemon {
			t.Errorf("%+v: got %s and %s, %v", tc, s.apiURL, daemon, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, tc := range []struct {
		name, value, want string
		lifetime          time.Duration
		unavailable       bool
	}{
		{name: "E2B_API_KEY", value: "e2b_wrong", want: "401 Unauthorized: Invalid API key [redacted]; check E2B_API_KEY", unavailable: true},
		{name: "E2B_API_URL", value: "https://api.e2b.test", want: "check the network", unavailable: true},
		{name: "BLASTLAB_E2B_TEMPLATE", value: "mine", want: "template 'mine' not found"},
		{lifetime: 2 * time.Hour, want: "Timeout cannot be greater than 1 hours"},
	} {
		s := newStandIn(t)
		s.env[tc.name] = tc.value
		_, err := s.Start(t.Context(), engine.Spec{Lifetime: tc.lifetime})
		wantError(t, err, tc.want)
		if errors.As(err, new(*engine.UnavailableError)) != tc.unavailable || s.requestCount() > 1 {
			t.Errorf("%v, after %d requests", err, s.requestCount())
		}
	}
}

func TestTheKeyFollowsNoRedirect(t *testing.T) {
	s := newStandIn(t)
	s.next("/v2/sandboxes", status(http.StatusTemporaryRedirect, "Location", s.env["E2B_SANDBOX_URL"]+"/files"))
	_, err := s.Start(t.Context(), engine.Spec{})
	wantError(t, err, "307")
}

func TestRetryAfterIsWaitedOut(t *testing.T) {
	s := newStandIn(t)
	var refused atomic.Pointer[time.Time]
	s.next("/v2/sandboxes", func(w http.ResponseWriter, r *http.Request) {
		refused.Store(new(time.Now()))
		status(http.StatusTooManyRequests, "Retry-After", "1")(w, r)
	})
	s.Order(t, engine.Spec{})
	if waited := time.Since(*refused.Load()); waited < time.Second || len(s.Fleet.All()) != 1 {
		t.Errorf("%d machines after %v", len(s.Fleet.All()), waited)
	}
}

func TestALongRetryAfterIsReported(t *testing.T) {
	for _, after := range []string{"3600", time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)} {
		s := newStandIn(t)
		s.next("/v2/sandboxes", status(http.StatusTooManyRequests, "Retry-After", after))
		_, err := s.Start(t.Context(), engine.Spec{})
		wantError(t, err, "429 Too Many Requests")
	}
}

func TestACreateIsNeverSentTwice(t *testing.T) {
	s := newStandIn(t)
	s.next("/v2/sandboxes", status(http.StatusGatewayTimeout))
	_, err := s.Start(t.Context(), engine.Spec{})
	wantError(t, err, "504")
	if made := len(s.Fleet.All()); made > 0 {
		t.Errorf("%d machines were made", made)
	}
}

func TestPassingFaultsAreOutlasted(t *testing.T) {
	s := newStandIn(t)
	s.next("/files", status(http.StatusBadGateway))
	s.next("/Start", status(http.StatusTooManyRequests))
	s.next("/SendInput", status(http.StatusTooManyRequests))
	s.next("/sandboxes/sb-1", status(http.StatusInternalServerError), func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	box := s.MustStart(t, engine.Spec{})
	assert.EqualValues(t, "once\n", cloudtest.Output(t, box, "echo", "once"))
	assert.NoError(t, box.Destroy(t.Context()))
	s.WantNoneLiving(t)
}

func TestABrokenChannelEndsTheSandbox(t *testing.T) {
	t.Run("the stream drops", func(t *testing.T) {
		s := newStandIn(t)
		box := s.MustStart(t, engine.Spec{})
		s.dropStreams()
		s.AwaitEnd(t, box)
	})
	t.Run("input gets a 502", func(t *testing.T) {
		s := newStandIn(t)
		box := s.MustStart(t, engine.Spec{})
		s.next("/SendInput", status(http.StatusBadGateway))
		if _, err := box.Session().Exec(t.Context(), engine.Command{Args: []string{"true"}}); !errors.Is(err, engine.ErrSandboxGone) {
			t.Errorf("got %v", err)
		}
		s.AwaitEnd(t, box)
	})
}

func TestBadStreams(t *testing.T) {
	for want, stream := range map[string][]byte{
		"dropped the stream":         envelope(0, `{"event":{}}`)[:9],
		"over the limit":             {0, 0xff, 0xff, 0xff, 0xff},
		"cannot be read":             envelope(0, `{"event":`),
		"did not say":                envelope(0, `{"event":{"keepalive":{}}}`),
		"unauthenticated [redacted]": envelope(2, `{"error":{"code":"unauthenticated","message":"token-sb-1"}}`),
	} {
		s := newStandIn(t)
		s.next("/files", func(http.ResponseWriter, *http.Request) {})
		s.next("/Start", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(stream) })
		_, err := s.Start(t.Context(), engine.Spec{})
		wantError(t, err, want)
		s.WantNoneLiving(t)
	}
}

func TestAHungStartEndsWithItsContext(t *testing.T) {
	for _, path := range []string{"/files", "/Start"} {
		s := newStandIn(t)
		ctx, cancel := context.WithCancel(t.Context())
		s.next(path, func(_ http.ResponseWriter, r *http.Request) {
			cancel()
			<-r.Context().Done()
		})
		s.next("/files", func(http.ResponseWriter, *http.Request) {})
		if _, err := s.Start(ctx, engine.Spec{}); !errors.Is(err, context.Canceled) {
			t.Errorf("hung at %s: %v", path, err)
		}
		s.WantNoneLiving(t)
	}
}

func TestEndlessPagesEnd(t *testing.T) {
	s := newStandIn(t)
	page := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-Next-Token", "again")
		_, _ = w.Write([]byte("[]"))
	}
	s.next("/v2/sandboxes", page, page)
	_, err := s.Leftovers(t.Context())
	wantError(t, err, "circle")
}

func TestGaps(t *testing.T) {
	spec := cloudtest.Compile(t, "read-only", "tmpfs", "workspace", "memory", "no-swap", "cpus", "pids-limit", "mount-home", "internal-network", "user")
	got := cloudtest.GapNames(newStandIn(t).MustStart(t, spec))
	if want := "cpus memory mount-home no-swap pids-limit read-only tmpfs workspace"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
