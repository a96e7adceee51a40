// Package modal runs sandboxes in Modal's cloud, each under gVisor:
//
//	provider := modal.New() // reads MODAL_TOKEN_ID and MODAL_TOKEN_SECRET, or ~/.modal.toml, on use
//	box, err := provider.Start(ctx, spec)
//
// Sandboxes cost money. Each gets a lifetime, ten minutes unless the Spec sets
// one, after which Modal ends it whatever became of this process. They belong
// to an app named "blastlab", which is made on first use.
//
// The variables and the configuration file are those of Modal's own SDK.
// BLASTLAB_MODAL_IMAGE names an image other than Debian's.
package modal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"

	sdk "github.com/modal-labs/modal-client/go"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"blastlab/engine"
	"blastlab/providers/internal/cloud"
)

const (
	id           = "modal"
	appName      = "blastlab"
	defaultImage = "debian:bookworm-slim"
	loginCure    = "run `modal token new`, or set MODAL_TOKEN_ID and MODAL_TOKEN_SECRET"
)

// New returns the provider. It is also an engine.RangeHost.
func New() engine.Provider { return cloud.New(&vendor{}) }

type vendor struct {
	// configPath, when set, replaces the usual configuration file.
	configPath string
	// interceptors see every call to Modal's control plane.
	interceptors []grpc.UnaryClientInterceptor

	mu   sync.Mutex
	open *connection
}

// connection is the SDK's client, and what has been looked up through it.
type connection struct {
	*sdk.Client
	secrets cloud.Secrets

	mu    sync.Mutex
	app   *sdk.App
	image *sdk.Image
}

func (*vendor) Info() engine.ProviderInfo {
	return engine.ProviderInfo{
		ID: id, Title: "Modal", Isolation: engine.IsolationUserKernel,
		Summary:     "A gVisor sandbox in Modal's cloud, billed by the second.",
		Flags:       []string{"memory", "cpus"},
		Tested:      "Modal's own SDK against a local stand-in that runs the real probe; never Modal itself",
		StandInOnly: true,
	}
}

func imageName() string { return cmp.Or(os.Getenv("BLASTLAB_MODAL_IMAGE"), defaultImage) }

func (v *vendor) Account() (cloud.Account, error) {
	c, err := v.connect()
	if err != nil {
		return cloud.Account{}, err
	}
	return cloud.Account{Engine: fmt.Sprintf("Modal SDK %s, gVisor, %s", c.Version(), imageName()), Secrets: c.secrets}, nil
}

// connect makes the client, which sends nothing until its first call.
func (v *vendor) connect() (*connection, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.open != nil {
		return v.open, nil
	}
	// The SDK's own logger writes to standard error, under the workbench.
	params := &sdk.ClientParams{Logger: slog.New(slog.DiscardHandler), GRPCUnaryInterceptors: v.interceptors}
	secrets, err := loadCredentials(v.configPath, params)
	if err != nil {
		return nil, err
	}
	client, err := sdk.NewClientWithOptions(params)
	if err != nil {
		return nil, unavailable(secrets.Quote(err.Error()), "correct the MODAL_ variables or Modal's configuration file")
	}
	v.open = &connection{Client: client, secrets: secrets}
	return v.open, nil
}

func (v *vendor) Close() {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.open != nil {
		v.open.Close()
		v.open = nil
	}
}

// explain turns an error of the SDK into one for the user. It keeps only the
// text, as a server's message may repeat a credential.
func (c *connection) explain(doing string, err error) error {
	if err == nil {
		return nil
	}
	message := c.secrets.Quote(err.Error())
	if code := status.Code(err); code == codes.Unauthenticated || code == codes.PermissionDenied {
		return unavailable("Modal refused the credentials: "+message, loginCure)
	}
	return fmt.Errorf("%s: %s", doing, message)
}

func unavailable(cause, cure string) error {
	return &engine.UnavailableError{Provider: id, Cause: cause, Cure: cure}
}

// prepare looks up the app and builds the image, once. Starts that overlap may
// each do so, which Modal allows, and none waits on another's deadline.
func (c *connection) prepare(ctx context.Context) (*sdk.App, *sdk.Image, error) {
	c.mu.Lock()
	app, image := c.app, c.image
	c.mu.Unlock()
	if image != nil {
		return app, image, nil
	}
	app, err := c.Apps.FromName(ctx, appName, &sdk.AppFromNameParams{CreateIfMissing: true})
	if status.Code(err) == codes.Unavailable {
		return nil, nil, unavailable(c.secrets.Quote(err.Error()), "check the network, and MODAL_SERVER_URL if you set it")
	} else if err != nil {
		return nil, nil, c.explain("finding the app "+appName, err)
	}
	if image, err = c.Images.FromRegistry(imageName(), nil).Build(ctx, app, nil); err != nil {
		return nil, nil, c.explain("building the image "+imageName(), err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.app, c.image = app, image
	return app, image, nil
}

func isNotFound(err error) bool {
	return status.Code(err) == codes.NotFound || errors.As(err, new(sdk.NotFoundError))
}
