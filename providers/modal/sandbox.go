package modal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	sdk "github.com/modal-labs/modal-client/go"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"blastlab/engine"
	"blastlab/providers/internal/cloud"
)

const (
	mebibyte = 1 << 20
	// Modal bills for the larger of what is reserved and what is used, so the
	// least it allows is reserved, and the Spec's value is the limit.
	leastMemoryMiB = 128
	leastCores     = 0.125
	// cpusPerCore converts: Docker counts hardware threads, and Modal physical cores.
	cpusPerCore = 2
	// stderrGrace is how long a process's last words may trail its output.
	stderrGrace = 2 * time.Second
)

func (*vendor) Refuses(flagID string, limits engine.Limits) string {
	switch flagID {
	case "memory":
		if limits.Memory < leastMemoryMiB*mebibyte || limits.Memory%mebibyte != 0 || limits.Memory/mebibyte > math.MaxInt32 {
			return fmt.Sprintf("Modal caps memory in whole MiB, from %d up", leastMemoryMiB)
		}
	case "cpus":
		if limits.CPUs < leastCores*cpusPerCore {
			return fmt.Sprintf("Modal's smallest cap is %g CPUs", leastCores*cpusPerCore)
		}
	default:
		return "Modal has no such setting"
	}
	return ""
}

func (v *vendor) createParams(order cloud.Request) *sdk.SandboxCreateParams {
	params := &sdk.SandboxCreateParams{
		// Named although it is the default, which Modal says may change.
		Runtime: sdk.SandboxRuntimeGVisor,
		// An image's own command might exit, and take the sandbox with it.
		Command: []string{"sleep", fmt.Sprint(int64(order.Lifetime / time.Second))},
		Timeout: order.Lifetime, Tags: order.Labels, BlockNetwork: order.Offline,
	}
	if v.Refuses("memory", order.Limits) == "" {
		params.MemoryMiB, params.MemoryLimitMiB = leastMemoryMiB, int(order.Limits.Memory/mebibyte)
	}
	if v.Refuses("cpus", order.Limits) == "" {
		params.CPU, params.CPULimit = leastCores, order.Limits.CPUs/cpusPerCore
	}
	return params
}

func (v *vendor) Create(ctx context.Context, order cloud.Request) (cloud.Machine, error) {
	c, err := v.connect()
	if err != nil {
		return nil, err
	}
	app, image, err := c.prepare(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := cloud.WithGracePeriod(ctx)
	defer cancel()
	box, err := c.Sandboxes.Create(ctx, app, image, v.createParams(order))
	if err == nil {
		return &machine{connection: c, box: box}, nil
	}
	failure := c.explain("creating a sandbox", err)
	switch status.Code(err) {
	case codes.InvalidArgument, codes.Unauthenticated, codes.PermissionDenied:
		return nil, failure
	default:
		return nil, fmt.Errorf("%w (%w)", failure, cloud.ErrInDoubt)
	}
}

func (v *vendor) Kill(ctx context.Context, sandboxID string) error {
	c, err := v.connect()
	if err != nil {
		return err
	}
	box, err := c.Sandboxes.FromID(ctx, sandboxID, nil)
	if err == nil {
		_, err = box.Terminate(ctx, nil)
	}
	if isNotFound(err) {
		return nil
	}
	return c.explain("terminating it", err)
}

func (v *vendor) List(ctx context.Context, labels cloud.Labels) ([]cloud.Listing, error) {
	c, err := v.connect()
	if err != nil {
		return nil, err
	}
	machines, err := c.list(ctx, labels)
	return machines, c.explain("listing sandboxes", err)
}

func (c *connection) list(ctx context.Context, labels cloud.Labels) ([]cloud.Listing, error) {
	app, err := c.Apps.FromName(ctx, appName, nil)
	if isNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	boxes, err := c.Sandboxes.List(ctx, &sdk.SandboxListParams{AppID: app.AppID, Tags: labels})
	if err != nil {
		return nil, err
	}
	var machines []cloud.Listing
	for box, err := range boxes {
		if err != nil {
			return machines, err
		}
		tags, err := box.GetTags(ctx, nil)
		if isNotFound(err) {
			continue
		} else if err != nil {
			return machines, err
		}
		machines = append(machines, cloud.Listing{ID: box.SandboxID, Labels: tags})
	}
	return machines, nil
}

type machine struct {
	*connection
	box *sdk.Sandbox
}

func (m *machine) ID() string { return m.box.SandboxID }

func (m *machine) Upload(ctx context.Context, path string, content []byte) error {
	err := m.box.Filesystem.WriteBytes(ctx, content, path, nil)
	if err != nil {
		_ = m.box.Detach()
	}
	return m.explain("writing "+path, err)
}

func (m *machine) Run(ctx context.Context, args []string, env map[string]string, stderr io.Writer) (cloud.Process, error) {
	remote, err := m.box.Exec(ctx, args, &sdk.SandboxExecParams{Env: env})
	if err != nil {
		_ = m.box.Detach()
		return nil, m.explain("running "+args[0], err)
	}
	p := &process{machine: m, remote: remote, stderrDone: make(chan struct{})}
	go func() {
		defer close(p.stderrDone)
		_, _ = io.Copy(stderr, remote.Stderr)
	}()
	return p, nil
}

// process relies on the SDK to take up a dropped stream where it left off.
type process struct {
	machine    *machine
	remote     *sdk.ContainerProcess
	stderrDone chan struct{}
}

func (p *process) Read(b []byte) (int, error) {
	n, err := p.remote.Stdout.Read(b)
	if !errors.Is(err, io.EOF) {
		return n, p.machine.explain("reading from the sandbox", err)
	}
	select {
	case <-p.stderrDone:
	case <-time.After(stderrGrace):
	}
	return n, io.EOF
}

func (p *process) Write(b []byte) (int, error) {
	n, err := p.remote.Stdin.Write(b)
	return n, p.machine.explain("writing to the sandbox", err)
}

func (p *process) Close() error {
	return errors.Join(p.remote.Stdout.Close(), p.remote.Stderr.Close(), p.machine.box.Detach())
}
