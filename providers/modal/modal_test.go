package modal

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/stretchr/testify/require"

	pb "github.com/modal-labs/modal-client/go/proto/modal_proto"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"blastlab/engine"
	"blastlab/providers/internal/cloud"
	"blastlab/providers/internal/cloud/cloudtest"
	"blastlab/providers/providertest"
)

func TestConformance(t *testing.T) {
	cloudtest.NeedMachines(t, id)
	s := newStandIn(t)
	providertest.Run(t, func(*testing.T) engine.Provider {
		return cloud.New(&vendor{configPath: s.vendor.configPath, interceptors: s.vendor.interceptors})
	})
}

func TestCloudPromises(t *testing.T) {
	cloudtest.Run(t, func(t *testing.T) cloudtest.Subject { return newStandIn(t).Subject })
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "as-") {
		t.Errorf("got %v, want an error with %q and no secret", err, want)
	}
}

func TestCheckSendsNothing(t *testing.T) {
	const tokens = "token_id = '" + testTokenID + "'\ntoken_secret = '" + testSecret + "'\n"
	const active = "[a]\nactive = true\n"
	utf16File, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+active+tokens)))
	for name, tc := range map[string]struct{ file, env, want string }{
		"nothing":         {want: "no Modal credentials; run `modal token new`"},
		"variables":       {env: "MODAL_TOKEN_ID=ak-1 MODAL_TOKEN_SECRET=as-1"},
		"half a token":    {env: "MODAL_TOKEN_SECRET=as-1", want: "both an id and a secret"},
		"file":            {file: active + tokens},
		"BOM and CRLF":    {file: "\ufeff" + strings.ReplaceAll(active+tokens, "\n", "\r\n")},
		"UTF-16":          {file: string(utf16File)},
		"none active":     {file: "[a]\n" + tokens, want: "no Modal credentials"},
		"named profile":   {file: active + "[b]\n" + tokens, env: "MODAL_PROFILE=b"},
		"unknown profile": {file: active + tokens, env: "MODAL_PROFILE=b", want: `has no profile "b"`},
		"two active":      {file: active + tokens + "[b]\nactive = true\n" + tokens, want: "more than one active profile"},
		"unquoted secret": {file: active + "token_secret = " + testSecret, want: "modal.toml:3 cannot be read"},
		"two kinds":       {file: active + tokens, env: "MODAL_OAUTH_REFRESH_TOKEN=x1y2", want: "cannot both be configured"},
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t)
			s.configure(tc.file)
			t.Setenv("MODAL_SERVER_URL", "http://"+s.address)
			for variable := range strings.FieldsSeq(tc.env) {
				name, value, _ := strings.Cut(variable, "=")
				t.Setenv(name, value)
			}
			_, err := s.Check(t.Context())
			if tc.want != "" {
				wantError(t, err, tc.want)
			}
			if errors.As(err, new(*engine.UnavailableError)) != (tc.want != "") || s.callCount() > 0 {
				t.Errorf("%v after %d calls", err, s.callCount())
			}
		})
	}
}

func TestAWrongTokenIsUnavailable(t *testing.T) {
	t.Setenv("MODAL_TOKEN_SECRET", "as-wrong")
	_, err := newStandIn(t).Start(t.Context(), engine.Spec{})
	wantError(t, err, "Modal refused the credentials")
	if !errors.As(err, new(*engine.UnavailableError)) {
		t.Errorf("got a %T", err)
	}
}

func TestAnImageThatCannotBeBuilt(t *testing.T) {
	t.Setenv("BLASTLAB_MODAL_IMAGE", "missing:1")
	_, err := newStandIn(t).Start(t.Context(), engine.Spec{})
	wantError(t, err, "building the image missing:1")
}

func TestListingMakesNoApp(t *testing.T) {
	s := newStandIn(t)
	if _, err := s.Leftovers(t.Context()); err != nil || s.hasApp {
		t.Errorf("%v; an app was made: %v", err, s.hasApp)
	}
}

func TestThrottlingIsWaitedOut(t *testing.T) {
	s := newStandIn(t)
	throttled, err := status.New(codes.ResourceExhausted, "slow down").WithDetails(pb.RPCRetryPolicy_builder{RetryAfterSecs: 0.3}.Build())
	require.NoError(t, err)
	s.next("SandboxCreateV2", throttled.Err(), status.Error(codes.Unavailable, "502 Bad Gateway"))
	began := time.Now()
	s.Order(t, engine.Spec{})
	if waited := time.Since(began); waited < 300*time.Millisecond || len(s.Fleet.All()) != 1 {
		t.Errorf("%d machines after %v", len(s.Fleet.All()), waited)
	}
}

func TestLimits(t *testing.T) {
	for flags, want := range map[string]string{
		"":                       "memory 0-0, millicores 0-0",
		"memory=512m cpus=1":     "memory 128-512, millicores 125-500",
		"memory=128m cpus=0.25":  "memory 128-128, millicores 125-125",
		"memory=64m cpus=0.2":    "memory 0-0, millicores 0-0",
		"memory=200000k cpus=16": "memory 0-0, millicores 125-8000",
	} {
		s := newStandIn(t)
		s.Order(t, cloudtest.Compile(t, strings.Fields(flags)...))
		r := s.lastDefinition().GetResources()
		if got := fmt.Sprintf("memory %d-%d, millicores %d-%d", r.GetMemoryMb(), r.GetMemoryMbMax(), r.GetMilliCpu(), r.GetMilliCpuMax()); got != want {
			t.Errorf("%q: got %s, want %s", flags, got, want)
		}
	}
}

func TestGaps(t *testing.T) {
	for flags, want := range map[string]string{
		"read-only tmpfs memory no-swap cpus pids-limit mount-socket no-network": "mount-socket no-swap pids-limit read-only tmpfs",
		"memory=64m cpus=0.2": "cpus memory",
	} {
		if got := cloudtest.GapNames(newStandIn(t).MustStart(t, cloudtest.Compile(t, strings.Fields(flags)...))); got != want {
			t.Errorf("%s: got %q, want %q", flags, got, want)
		}
	}
}

func TestDroppedStreamsLoseNothing(t *testing.T) {
	s := newStandIn(t)
	s.router.flaky.Store(true)
	box := s.MustStart(t, engine.Spec{})
	sent := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
	var received bytes.Buffer
	_, err := box.Session().Exec(t.Context(), engine.Command{Args: []string{"cat"}, Stdin: bytes.NewReader(sent), Stdout: &received})
	if err != nil || !bytes.Equal(sent, received.Bytes()) {
		t.Errorf("%d of %d bytes came back, %v", received.Len(), len(sent), err)
	}
}

func TestLostInputEndsTheSandbox(t *testing.T) {
	s := newStandIn(t)
	box := s.MustStart(t, engine.Spec{})
	s.next("TaskExecStdinWrite", status.Error(codes.FailedPrecondition, "stdin is closed"))
	if _, err := box.Session().Exec(t.Context(), engine.Command{Args: []string{"true"}}); !errors.Is(err, engine.ErrSandboxGone) {
		t.Errorf("got %v", err)
	}
	s.AwaitEnd(t, box)
}
