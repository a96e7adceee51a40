package docker

import (
	"bytes"
	"context"
	_ "embed"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/docker/docker/client"

	"blastlab/engine"
	"blastlab/engine/text"
)

const nestedSocket = "/run/docker.sock"

//go:embed dind.sh
var nestedDaemonScript string

// nestedHost is the outer container, with a daemon running in it.
type nestedHost struct {
	provider string
	session  *engine.Session
	// origin says where the daemon's programs came from.
	origin string
}

func startNestedHost(ctx context.Context, outer *Provider) (*nestedHost, error) {
	d, err := outer.connect(ctx)
	if err != nil {
		return nil, err
	}
	image, origin, err := d.nestedImage(ctx)
	if err != nil {
		return nil, err
	}
	// Less than --privileged: no devices, and three capabilities beyond the default.
	// SYS_PTRACE lets one nested container join the process namespace of another, as the range's link does.
	spec := engine.Spec{
		Image: image, CapAdd: []string{"SYS_ADMIN", "NET_ADMIN", "SYS_PTRACE"},
		Mounts:     []engine.Mount{{Kind: engine.MountScratch, Target: "/var/lib/docker"}},
		Network:    engine.Network{Mode: engine.NetworkNone},
		HostAccess: engine.HostAccess{SecurityOptions: []string{"seccomp=unconfined", "systempaths=unconfined"}},
	}
	if d.hasSecurityOption("apparmor") {
		spec.HostAccess.SecurityOptions = append(spec.HostAccess.SecurityOptions, "apparmor=unconfined")
	}
	container, err := outer.Start(ctx, spec)
	if err != nil {
		return nil, err
	}
	host := &nestedHost{provider: d.provider, session: container.Session(), origin: origin}
	if err := host.startDaemon(ctx); err != nil {
		_ = container.Destroy(context.WithoutCancel(ctx))
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		return nil, d.unavailable("the nested daemon did not start: "+err.Error(),
			"use a daemon that runs as root, and `docker pull "+officialImage+"`")
	}
	return host, nil
}

func (h *nestedHost) startDaemon(ctx context.Context) error {
	args := []string{"sh", "-c", nestedDaemonScript, "dind"}
	// Docker 20.10 shields itself from the OOM killer, which needs a capability that it is not given.
	var version bytes.Buffer
	ctx, cancel := context.WithTimeout(ctx, workTimeout)
	defer cancel()
	if _, err := h.session.Exec(ctx, engine.Command{Args: []string{"dockerd", "--version"}, Stdout: &version}); err != nil {
		return err
	}
	if strings.Contains(version.String(), "version 20.") {
		args = append(args, "--oom-score-adjust=0")
	}
	ended := make(chan error, 1)
	go func() {
		// It runs until the container ends.
		log := text.Buffer{Limit: 400}
		exit, err := h.session.Exec(context.WithoutCancel(ctx), engine.Command{Args: args, Stdout: &log, Stderr: &log})
		if err == nil {
			err = fmt.Errorf("it exited with status %d, saying %q", exit.Code, log.String())
		}
		ended <- err
	}()
	// The daemon listens before it is ready, and answers once it is.
	answered := make(chan error, 1)
	go func() {
		for {
			if _, err := h.session.Peek(ctx, "/", nestedSocket[1:]); err == nil || ctx.Err() != nil {
				answered <- h.ping(ctx)
				return
			}
			time.Sleep(20 * time.Millisecond)
		}
	}()
	select {
	case err := <-ended:
		return err
	case err := <-answered:
		if err != nil {
			select {
			case err = <-ended:
			case <-time.After(time.Second):
			}
		}
		return err
	}
}

func (h *nestedHost) ping(ctx context.Context) error {
	api, err := h.client()
	if err != nil {
		return err
	}
	defer api.Close()
	_, err = api.Ping(ctx)
	return err
}

func (h *nestedHost) client() (*client.Client, error) {
	// Each connection costs a process, so idle ones are kept.
	transport := &http.Transport{DialContext: h.dial, MaxIdleConnsPerHost: 8}
	return client.NewClientWithOpts(client.WithHTTPClient(&http.Client{Transport: transport}),
		client.WithHost("http://nested.test"), client.WithDialContext(h.dial), client.WithAPIVersionNegotiation())
}

func (h *nestedHost) connect(ctx context.Context) (*daemon, error) {
	api, err := h.client()
	if err != nil {
		return nil, err
	}
	d := &daemon{api: api, provider: h.provider, host: "the outer container's " + nestedSocket}
	return d, d.negotiate(ctx)
}

// dial reaches the daemon through the probe's channel, as Docker does over ssh.
// The socket is then open to no one else, and the outer daemon may be remote.
func (h *nestedHost) dial(context.Context, string, string) (net.Conn, error) {
	ours, theirs := net.Pipe()
	go func() {
		defer theirs.Close()
		_, _ = h.session.Exec(context.Background(), engine.Command{
			Args: []string{"docker", "--host=unix://" + nestedSocket, "system", "dial-stdio"}, Stdin: theirs, Stdout: theirs,
		})
	}()
	return ours, nil
}

// exposures says what the outer container's rights lay open. It only reads.
func (h *nestedHost) exposures(ctx context.Context) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	var status, mounts bytes.Buffer
	if err := h.session.ReadFile(ctx, "/proc/self/status", &status); err != nil {
		return nil, err
	}
	if err := h.session.ReadFile(ctx, "/proc/self/mounts", &mounts); err != nil {
		return nil, err
	}
	return describeExposures(status.String(), mounts.String()), nil
}

func describeExposures(status, mounts string) []string {
	const netAdmin, sysAdmin = 1 << 12, 1 << 21
	capabilities, _ := strconv.ParseUint(procField(status, "CapEff"), 16, 64)
	var notes []string
	for _, check := range []struct {
		exposed bool
		what    string
	}{
		{capabilities&sysAdmin != 0, "holds CAP_SYS_ADMIN, so it can mount filesystems on the host's kernel"},
		{capabilities&netAdmin != 0, "holds CAP_NET_ADMIN, so it can rewrite the firewall that confines the sandboxes"},
		{procField(status, "Seccomp") == "0", "has no seccomp filter, so every system call reaches the host's kernel"},
		{!strings.Contains(mounts, " /proc/sys proc ro"), "has /proc/sys mounted writable, and many settings there are the whole host's"},
	} {
		if check.exposed {
			notes = append(notes, "The outer container "+check.what+".")
		}
	}
	return notes
}
