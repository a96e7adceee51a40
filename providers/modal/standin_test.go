package modal

import (
	"context"
	"encoding/base64"
	"fmt"
	"net"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	pb "github.com/modal-labs/modal-client/go/proto/modal_proto"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"blastlab/providers/internal/cloud"
	"blastlab/providers/internal/cloud/cloudtest"
)

const (
	testTokenID = "ak-0123456789"
	testSecret  = "as-abcdefghijklmnop"
	appID       = "ap-1"
	imageID     = "im-1"
	pageSize    = 2
)

// standIn serves Modal's control plane and command router to the real SDK.
type standIn struct {
	pb.UnimplementedModalClientServer
	cloudtest.Subject
	t       *testing.T
	address string
	router  *router
	vendor  *vendor

	mu sync.Mutex
	// mishaps answer, once each, the next calls of the method that is their key.
	mishaps map[string][]error
	calls   int
	hasApp  bool
	// created holds the outcome of each create by its idempotency key.
	created     map[string]creation
	definitions []*pb.Sandbox
}

type creation struct {
	id    string
	reply bool
}

// loopbackOnly refuses a call before it dials anywhere but this machine.
func loopbackOnly(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	if !strings.HasPrefix(conn.Target(), "127.0.0.1:") {
		return fmt.Errorf("a test tried to reach %s", conn.Target())
	}
	return invoke(ctx, method, request, reply, conn, options...)
}

// newStandIn returns a stand-in whose provider has a valid token.
func newStandIn(t *testing.T) *standIn {
	s := serve(t)
	s.configure(fmt.Sprintf("[work]\nactive = true\ntoken_id = %q\ntoken_secret = %q\nserver_url = 'http://%s'\n", testTokenID, testSecret, s.address))
	return s
}

// configure gives the provider a configuration file.
func (s *standIn) configure(file string) {
	name := filepath.Join(s.t.TempDir(), "modal.toml")
	if err := os.WriteFile(name, []byte(file), 0o600); err != nil {
		s.t.Fatal(err)
	}
	s.vendor.configPath = name
}

func serve(t *testing.T) *standIn {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	s := &standIn{t: t, address: listener.Addr().String(), mishaps: map[string][]error{}, created: map[string]creation{}}
	s.Fleet, s.Secret = cloudtest.NewFleet(t), testSecret
	s.router = &router{fleet: s.Fleet, execs: map[string]*execution{}}
	server := grpc.NewServer(grpc.UnaryInterceptor(s.admit))
	pb.RegisterModalClientServer(server, s)
	pb.RegisterTaskCommandRouterServer(server, s.router)
	go func() { _ = server.Serve(listener) }()
	s.vendor = &vendor{configPath: os.DevNull, interceptors: []grpc.UnaryClientInterceptor{loopbackOnly}}
	s.Provider = cloud.New(s.vendor)
	t.Cleanup(func() {
		_ = s.Close(context.Background())
		server.Stop()
	})
	return s
}

// header allows a value to be repeated, as the SDK's are on a call made within a call.
func header(ctx context.Context, name string) string {
	return strings.Join(slices.Compact(metadata.ValueFromIncomingContext(ctx, name)), ",")
}

// token is an unsigned JWT, of which the SDK reads only the expiry.
var token = "e30." + base64.RawURLEncoding.EncodeToString([]byte(`{"exp":4102444800}`)) + ".x"

func (s *standIn) admit(ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
	if err := s.mishap(path.Base(info.FullMethod)); err != nil {
		return nil, err
	}
	secret := header(ctx, "x-modal-token-secret")
	if info.Server == s.router {
		if secret != "" || header(ctx, "authorization") != "Bearer "+token || strings.Contains(fmt.Sprint(request), testSecret) {
			s.t.Errorf("stand-in: %s came with the wrong credentials", info.FullMethod)
		}
	} else if header(ctx, "x-modal-token-id") != testTokenID || secret != testSecret {
		return nil, status.Errorf(codes.Unauthenticated, "no such token %s", secret)
	}
	reply, err := handler(ctx, request)
	if status.Code(err) == codes.Unimplemented {
		s.t.Errorf("stand-in: %v", err)
	}
	return reply, err
}

func (s *standIn) mishap(method string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls++
	queue := s.mishaps[method]
	if len(queue) == 0 {
		return nil
	}
	s.mishaps[method] = queue[1:]
	return queue[0]
}

func (s *standIn) next(method string, errs ...error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.mishaps[method] = append(s.mishaps[method], errs...)
}

func (s *standIn) callCount() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.calls
}

func (s *standIn) lastDefinition() *pb.Sandbox {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.definitions[len(s.definitions)-1]
}

func (*standIn) AuthTokenGet(context.Context, *pb.AuthTokenGetRequest) (*pb.AuthTokenGetResponse, error) {
	return pb.AuthTokenGetResponse_builder{Token: token}.Build(), nil
}

func (*standIn) EnvironmentGetOrCreate(context.Context, *pb.EnvironmentGetOrCreateRequest) (*pb.EnvironmentGetOrCreateResponse, error) {
	settings := pb.EnvironmentSettings_builder{ImageBuilderVersion: "2025.06"}.Build()
	return pb.EnvironmentGetOrCreateResponse_builder{
		EnvironmentId: "en-1", Metadata: pb.EnvironmentMetadata_builder{Name: "main", Settings: settings}.Build(),
	}.Build(), nil
}

func (s *standIn) AppGetOrCreate(_ context.Context, r *pb.AppGetOrCreateRequest) (*pb.AppGetOrCreateResponse, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hasApp = s.hasApp || len(s.Fleet.All()) > 0 || r.GetObjectCreationType() == pb.ObjectCreationType_OBJECT_CREATION_TYPE_CREATE_IF_MISSING
	if !s.hasApp || r.GetAppName() != "blastlab" {
		return nil, status.Error(codes.NotFound, "no such app")
	}
	return pb.AppGetOrCreateResponse_builder{AppId: appID}.Build(), nil
}

func (*standIn) ImageGetOrCreate(_ context.Context, r *pb.ImageGetOrCreateRequest) (*pb.ImageGetOrCreateResponse, error) {
	result := pb.GenericResult_builder{Status: pb.GenericResult_GENERIC_STATUS_SUCCESS}
	if !slices.Equal(r.GetImage().GetDockerfileCommands(), []string{"FROM debian:bookworm-slim"}) {
		result = pb.GenericResult_builder{Status: pb.GenericResult_GENERIC_STATUS_FAILURE, Exception: "manifest unknown"}
	}
	return pb.ImageGetOrCreateResponse_builder{ImageId: imageID, Result: result.Build()}.Build(), nil
}

func labelsOf(tags []*pb.SandboxTag) cloud.Labels {
	labels := cloud.Labels{}
	for _, tag := range tags {
		labels[tag.GetTagName()] = tag.GetTagValue()
	}
	return labels
}

func (s *standIn) SandboxCreateV2(ctx context.Context, r *pb.SandboxCreateV2Request) (*pb.SandboxCreateV2Response, error) {
	d := r.GetDefinition()
	if r.GetAppId() != appID || d.GetImageId() != imageID || d.GetRuntime() != "gvisor" || d.GetI6PnEnabled() ||
		d.GetIncludeOidcIdentityToken() || len(d.GetOpenPorts().GetPorts()) > 0 || strings.Contains(r.String(), testSecret) {
		s.t.Errorf("stand-in: create with %v", r)
	}
	if refusal := s.Fleet.Faults().Refusal; refusal != "" {
		return nil, status.Error(codes.InvalidArgument, refusal)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	key := header(ctx, "x-idempotency-key")
	made, again := s.created[key]
	if !again {
		m, reply := s.Fleet.Create(cloud.Request{
			Labels: labelsOf(r.GetTags()), Lifetime: time.Duration(d.GetTimeoutSecs()) * time.Second,
			Offline: d.GetNetworkAccess().GetNetworkAccessType() == pb.NetworkAccess_BLOCKED,
		})
		made = creation{m.ID, reply}
		s.created[key], s.definitions = made, append(s.definitions, d)
	}
	if !made.reply {
		return nil, status.Error(codes.Unavailable, "connection reset")
	}
	return pb.SandboxCreateV2Response_builder{
		SandboxId: made.id, TaskId: made.id,
		CommandRouterAccess: pb.CommandRouterAccess_builder{Jwt: token, Url: "https://" + s.address}.Build(),
	}.Build(), nil
}

var errNoSandbox = status.Error(codes.NotFound, "no such sandbox")

func (s *standIn) SandboxTerminateV2(_ context.Context, r *pb.SandboxTerminateRequest) (*pb.SandboxTerminateResponse, error) {
	m := s.Fleet.Get(r.GetSandboxId())
	if m == nil {
		return nil, errNoSandbox
	}
	if s.Fleet.Faults().Unkillable {
		return nil, status.Error(codes.FailedPrecondition, "not now")
	}
	m.Kill()
	return &pb.SandboxTerminateResponse{}, nil
}

func (s *standIn) SandboxListV2(_ context.Context, r *pb.SandboxListRequest) (*pb.SandboxListResponse, error) {
	if r.GetAppId() != appID {
		s.t.Errorf("stand-in: a list of the app %q", r.GetAppId())
	}
	var page []*pb.SandboxInfo
	for _, m := range slices.Backward(s.Fleet.Living(labelsOf(r.GetTags()))) {
		if at, before := float64(m.Number), r.GetBeforeTimestamp(); len(page) < pageSize && (before == 0 || at < before) {
			page = append(page, pb.SandboxInfo_builder{Id: m.ID, CreatedAt: at}.Build())
		}
	}
	return pb.SandboxListResponse_builder{Sandboxes: page}.Build(), nil
}

func (s *standIn) SandboxTagsGetV2(_ context.Context, r *pb.SandboxTagsGetRequest) (*pb.SandboxTagsGetResponse, error) {
	m := s.Fleet.Get(r.GetSandboxId())
	if m == nil {
		return nil, errNoSandbox
	}
	var tags []*pb.SandboxTag
	for name, value := range m.Order.Labels {
		tags = append(tags, pb.SandboxTag_builder{TagName: name, TagValue: value}.Build())
	}
	return pb.SandboxTagsGetResponse_builder{Tags: tags}.Build(), nil
}
