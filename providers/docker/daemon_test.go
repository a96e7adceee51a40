package docker_test

import (
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"blastlab/engine"
	"blastlab/providers/docker"
)

func check(t *testing.T, p engine.Provider) error {
	defer p.Close(bounded(t))
	_, err := p.Check(bounded(t))
	return err
}

func TestEachUnavailabilityHasItsOwnCure(t *testing.T) {
	windows, old := newMock(), newMock()
	windows.info.OSType, old.version = "windows", "1.40"
	notDocker := httptest.NewServer(http.NotFoundHandler())
	defer notDocker.Close()
	for host, want := range map[string][]string{
		"unix://" + t.TempDir() + "/none.sock": {"no Docker daemon is running", "start Docker"},
		"unix://":                              {"address cannot be used", "DOCKER_HOST"},
		windows.serve(t):                       {"windows containers", "Linux containers"},
		old.serve(t):                           {"too old", "20.10"},
		"tcp://" + notDocker.Listener.Addr().String(): {"not a working Docker daemon"},
	} {
		failsAs[*engine.UnavailableError](t, check(t, docker.New(docker.WithHost(host))), want...)
	}
	failsAs[*engine.UnavailableError](t, check(t, docker.NewGVisor(docker.WithHost(newMock().serve(t)))), "gvisor", "runsc install")
}

func TestNoPermissionOnTheSocket(t *testing.T) {
	if rerunUnprivileged(t) {
		return
	}
	dir, err := os.MkdirTemp("/tmp", "blastlab-socket")
	require.NoError(t, err)
	defer os.RemoveAll(dir)
	listener, err := net.Listen("unix", dir+"/s")
	require.NoError(t, err)
	defer listener.Close()
	require.NoError(t, os.Chmod(dir+"/s", 0))
	failsAs[*engine.UnavailableError](t, check(t, docker.New(docker.WithHost("unix://"+dir+"/s"))), "no permission", "docker group")
}

func TestTheDaemonIsFoundAsTheDockerCommandFindsIt(t *testing.T) {
	config := t.TempDir()
	hostOf := func(name string) string {
		mock := newMock()
		mock.info.ServerVersion = name
		return mock.serve(t)
	}
	for _, name := range []string{"current", "named"} {
		dir := filepath.Join(config, "contexts", "meta", fmt.Sprintf("%x", sha256.Sum256([]byte(name))))
		require.NoError(t, os.MkdirAll(dir, 0o755))
		meta := fmt.Sprintf(`{"Name":%q,"Metadata":{},"Endpoints":{"docker":{"Host":%q}}}`, name, hostOf(name))
		require.NoError(t, os.WriteFile(dir+"/meta.json", []byte(meta), 0o644))
	}
	require.NoError(t, os.WriteFile(config+"/config.json", []byte("\uFEFF{\r\n\"currentContext\": \"current\"}"), 0o644))
	t.Setenv("DOCKER_CONFIG", config)
	t.Setenv("DOCKER_TLS_VERIFY", "")
	for _, c := range []struct{ host, context, want string }{{"", "", "current"}, {"", "named", "named"}, {hostOf("host"), "named", "host"}} {
		t.Setenv("DOCKER_HOST", c.host)
		t.Setenv("DOCKER_CONTEXT", c.context)
		p := docker.New()
		// Without a Linux /proc, the stand-in's probe cannot say how much swap there is.
		environment, _ := p.Check(bounded(t))
		require.NoError(t, p.Close(bounded(t)))
		if environment.Engine != c.want {
			t.Errorf("%+v reached %q", c, environment.Engine)
		}
	}
	t.Setenv("DOCKER_HOST", "")
	t.Setenv("DOCKER_CONTEXT", "missing")
	failsAs[*engine.UnavailableError](t, check(t, docker.New()), "missing", "docker context use")
	t.Setenv("DOCKER_CONTEXT", "")
	require.NoError(t, os.WriteFile(config+"/config.json", []byte(`{"currentContext": "current",}`), 0o644))
	failsAs[*engine.UnavailableError](t, check(t, docker.New()), "config.json", "needs repair")
}

func TestTLS(t *testing.T) {
	server := httptest.NewUnstartedServer(newMock())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	host, certificates := docker.WithHost("tcp://"+server.Listener.Addr().String()), t.TempDir()
	t.Setenv("DOCKER_CERT_PATH", certificates)
	for _, verify := range []string{"", "1"} {
		t.Setenv("DOCKER_TLS_VERIFY", verify)
		failsAs[*engine.UnavailableError](t, check(t, docker.New(host)), "TLS", "DOCKER_CERT_PATH")
	}
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	require.NoError(t, os.WriteFile(certificates+"/ca.pem", authority, 0o644))
	p := docker.New(host)
	start(t, p, engine.Spec{Network: offline})
	require.NoError(t, p.Close(bounded(t)))
}

// The ssh here is a script that does what the far end would, so nothing is dialled.
func TestSSH(t *testing.T) {
	if _, err := exec.LookPath("docker"); err != nil {
		t.Skip("needs the docker command")
	}
	bin := t.TempDir()
	script := fmt.Sprintf("#!/bin/sh\nexec docker --host %s system dial-stdio\n", newMock().serve(t))
	require.NoError(t, os.WriteFile(bin+"/ssh", []byte(script), 0o755))
	t.Setenv("PATH", bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	t.Setenv("DOCKER_TLS_VERIFY", "")
	p := docker.New(docker.WithHost("ssh://daemon.test"))
	s := start(t, p, engine.Spec{Network: offline})
	if _, err := s.Session().Resolve(bounded(t), "/"); err != nil {
		t.Errorf("the channel did not outlive the start: %v", err)
	}
	require.NoError(t, p.Close(bounded(t)))

	require.NoError(t, os.WriteFile(bin+"/ssh", []byte("#!/bin/sh\necho Permission denied >&2; exit 255\n"), 0o755))
	failsAs[*engine.UnavailableError](t, check(t, docker.New(docker.WithHost("ssh://daemon.test"))), "ssh logs in")
}
