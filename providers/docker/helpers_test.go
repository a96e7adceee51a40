package docker_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/stretchr/testify/require"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/network"
	"github.com/docker/docker/api/types/volume"
	"github.com/docker/docker/client"

	"blastlab/engine"
	"blastlab/engine/wire"
	"blastlab/providers/docker"
	"blastlab/providers/docker/dockertest"
	"blastlab/providers/providertest"
)

func TestMain(m *testing.M) { os.Exit(dockertest.Main(m)) }

const patience = 3 * time.Minute

func bounded(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting until %s", what)
		}
	}
}

// ready checks a provider, skips the test if it is unavailable, and closes it afterwards.
func ready[P engine.Provider](t testing.TB, p P) P {
	t.Helper()
	t.Cleanup(func() {
		assert.NoError(t, p.Close(context.Background()))
	})
	if _, err := p.Check(bounded(t)); err != nil {
		providertest.Skip(t, p.Info().ID, err.Error())
	}
	return p
}

func sharedDocker(t testing.TB) *docker.Provider {
	dockertest.Use(t)
	return ready(t, docker.New())
}

func start(t testing.TB, p engine.Provider, spec engine.Spec) engine.Sandbox {
	t.Helper()
	sandbox, err := p.Start(bounded(t), spec)
	require.NoError(t, err)
	return sandbox
}

var offline = engine.Network{Mode: engine.NetworkNone}

// sh returns all that a script printed.
func sh(t testing.TB, s engine.Sandbox, script string) string {
	t.Helper()
	var output bytes.Buffer
	_, err := s.Session().Exec(bounded(t), engine.Command{Args: []string{"sh", "-c", script}, Stdout: &output, Stderr: &output})
	require.NoError(t, err)
	return output.String()
}

func step(t testing.TB, s engine.Sandbox, step wire.Step) wire.Outcome {
	t.Helper()
	outcome, err := s.Session().Step(bounded(t), step, nil)
	require.NoError(t, err)
	return outcome
}

func usage(t testing.TB, s engine.Sandbox) engine.Usage {
	t.Helper()
	usage, err := s.(engine.Meter).Usage(bounded(t))
	require.NoError(t, err)
	return usage
}

func contains(t testing.TB, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		assert.Contains(t, got, want)
	}
}

// failsAs checks an error's type and wording.
func failsAs[E error](t testing.TB, err error, wanted ...string) {
	t.Helper()
	if _, ok := errors.AsType[E](err); !ok {
		t.Fatalf("got %v (%T), want a %T", err, err, *new(E))
	}
	contains(t, err.Error(), wanted...)
}

func gapSettings(s engine.Sandbox) string {
	var settings []string
	for _, gap := range s.Unapplied() {
		settings = append(settings, gap.Setting)
	}
	return strings.Join(settings, " ")
}

func apiOf(t testing.TB, host string) *client.Client {
	t.Helper()
	if host == "" {
		t.Skip("the daemon is reached through a context")
	}
	api, err := client.NewClientWithOpts(client.WithHost(host), client.WithAPIVersionNegotiation())
	require.NoError(t, err)
	t.Cleanup(func() { _ = api.Close() })
	return api
}

// inventory names every container, volume and custom network of a daemon, labelled or not.
func inventory(t testing.TB, host string) []string {
	t.Helper()
	api, ctx := apiOf(t, host), bounded(t)
	containers, containersErr := api.ContainerList(ctx, container.ListOptions{All: true})
	networks, networksErr := api.NetworkList(ctx, network.ListOptions{})
	volumes, volumesErr := api.VolumeList(ctx, volume.ListOptions{})
	require.NoError(t, errors.Join(containersErr, networksErr, volumesErr))
	var names []string
	for _, c := range containers {
		names = append(names, c.Names...)
	}
	for _, n := range networks {
		if !container.NetworkMode(n.Name).IsHost() && n.Name != network.NetworkBridge && n.Name != network.NetworkNone {
			names = append(names, n.Name)
		}
	}
	for _, v := range volumes.Volumes {
		names = append(names, v.Name)
	}
	return names
}

// rerunUnprivileged runs the test again as nobody if this process is root, and reports whether it did.
func rerunUnprivileged(t *testing.T) bool {
	if os.Geteuid() != 0 {
		return false
	}
	if runtime.GOOS != "linux" {
		t.Skip("needs an ordinary user")
	}
	// The link works although the test binary's folder is closed to others.
	cmd := exec.Command("/proc/self/exe", "-test.run=^"+t.Name()+"$")
	cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, output)
	}
	return true
}
