package docker_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/stretchr/testify/require"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/network"
	"github.com/docker/docker/api/types/volume"

	"blastlab/engine"
	"blastlab/engine/wire"
	"blastlab/providers/docker"
	"blastlab/providers/docker/dockertest"
	"blastlab/providers/providertest"
)

// These tests share one engine of their own, in turn, as each counts all that is on it.
func TestOnAnEngineOfItsOwn(t *testing.T) {
	t.Parallel()
	if providertest.IsVictim() {
		t.Run("KilledOwner", func(t *testing.T) { killedOwner(t, os.Getenv(victimHostVariable)) })
		return
	}
	// Room for the default bridge and three networks.
	daemon := dockertest.Start(t, dockertest.Options{Pool: "172.30.0.0/22"})
	for _, test := range []struct {
		name string
		run  func(t *testing.T, host string)
	}{
		{"RunsAtOnce", runsAtOnce}, {"CancelledStarts", cancelledStarts}, {"KilledOwner", killedOwner},
		{"CleanDuringARun", cleanDuringARun}, {"ExhaustedPools", exhaustedPools}, {"PortTakenAndWitnessKilled", portTakenAndWitnessKilled},
		{"BlockAlreadyRouted", blockAlreadyRouted},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(t, daemon.Host) })
		if left := inventory(t, daemon.Host); len(left) > 0 {
			t.Fatalf("%s left behind: %v", test.name, left)
		}
	}
	t.Run("DaemonStopped", func(t *testing.T) { daemonStopped(t, daemon) })
}

func dockerAt(t *testing.T, host string) *docker.Provider {
	return ready(t, docker.New(docker.WithHost(host)))
}

// The engine is new, so the four also import the image at once.
func runsAtOnce(t *testing.T, host string) {
	type run struct {
		provider *docker.Provider
		sandbox  engine.Sandbox
		err      error
	}
	started := make(chan run)
	for range 4 {
		p, ctx := dockerAt(t, host), bounded(t)
		go func() {
			s, err := p.Start(ctx, engine.Spec{Network: offline})
			started <- run{p, s, err}
		}()
	}
	runs := []run{<-started, <-started, <-started, <-started}
	for _, r := range runs {
		require.NoError(t, r.err)
		contains(t, sh(t, r.sandbox, "echo untouched"), "untouched")
		require.NoError(t, r.provider.Close(bounded(t)))
	}
}

func cancelledStarts(t *testing.T, host string) {
	p := dockerAt(t, host)
	spec := engine.Spec{Network: offline, Mounts: []engine.Mount{{Kind: engine.MountScratch, Target: "/scratch"}}}
	for wait := time.Millisecond; wait < time.Second; wait *= 3 {
		ctx, cancel := context.WithTimeout(t.Context(), wait)
		s, err := p.Start(ctx, spec)
		cancel()
		if err == nil {
			require.NoError(t, s.Destroy(bounded(t)))
		} else if !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("after %v: %v", wait, err)
		}
	}
	eventually(t, "the abandoned starts are undone, with the provider still open", func() bool { return len(inventory(t, host)) == 0 })

	// And a Close that meets a range half built.
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, _ = p.OpenRange(echoSites{}).Addresses(ctx, engine.SiteHost, nil)
}

const victimHostVariable = "BLASTLAB_TEST_VICTIM_HOST"

func killedOwner(t *testing.T, host string) {
	require.NoError(t, os.Setenv(victimHostVariable, host))
	providertest.Orphans(t, func(*testing.T) engine.Provider { return docker.New(docker.WithHost(host)) },
		func(p engine.Provider, s engine.Sandbox) {
			_, err := p.(engine.RangeHost).OpenRange(echoSites{}).Addresses(bounded(t), engine.SiteWorld, nil)
			require.NoError(t, err)
			require.NoError(t, s.(engine.Pauser).Pause(bounded(t)))
		})
	onHost := start(t, dockerAt(t, host), engine.Spec{Network: engine.Network{Mode: engine.NetworkHost}})
	eventually(t, "the link to the outside is gone", func() bool { return !strings.Contains(sh(t, onHost, "cat /proc/net/dev"), "blastlab-") })
}

func cleanDuringARun(t *testing.T, host string) {
	running := dockerAt(t, host)
	cleaner := dockerAt(t, host)
	api := apiOf(t, host)
	ctx := bounded(t)
	clean := func() (removed int) {
		leftovers, err := cleaner.Leftovers(ctx)
		require.NoError(t, err)
		for _, leftover := range leftovers {
			if !leftover.Cache {
				t.Errorf("listed: %+v", leftover)
			}
			require.NoError(t, cleaner.Remove(ctx, leftover))
		}
		return len(leftovers)
	}
	s := start(t, running, engine.Spec{Network: offline})
	_, err := api.VolumeCreate(ctx, volume.CreateOptions{Name: "not-ours"})
	require.NoError(t, err)
	clean()
	for _, forged := range []engine.Leftover{{Kind: "container", ID: s.ID()}, {Kind: "volume", ID: "not-ours"}} {
		if cleaner.Remove(ctx, forged) == nil {
			t.Errorf("removed %+v", forged)
		}
	}
	require.NoError(t, api.VolumeRemove(ctx, "not-ours", false))
	require.NoError(t, s.Destroy(ctx))
	if clean() != 1 {
		t.Error("the idle image was not listed")
	}
	contains(t, sh(t, start(t, running, engine.Spec{Network: offline}), "echo imported again"), "imported again")
}

func exhaustedPools(t *testing.T, host string) {
	var holders []*docker.Provider
	for range 3 {
		holders = append(holders, dockerAt(t, host))
		_, err := openRange(t, holders[len(holders)-1]).Resolver(bounded(t))
		require.NoError(t, err)
	}
	p := dockerAt(t, host)
	_, err := p.Start(bounded(t), engine.Spec{})
	failsAs[*engine.UnavailableError](t, err, "no address pool", "docker network prune")
	require.NoError(t, holders[0].Close(bounded(t)))
	start(t, p, engine.Spec{})
}

func portTakenAndWitnessKilled(t *testing.T, host string) {
	p, ctx := dockerAt(t, host), bounded(t)
	r := openRange(t, p)
	// The host here is the private engine's own network namespace, and its own services are no obstacle.
	squatter := start(t, p, engine.Spec{Network: engine.Network{Mode: engine.NetworkHost}})
	resolver, err := r.Resolver(ctx)
	require.NoError(t, err)
	lookup := wire.Step{Verb: wire.VerbLookup, Text: "name.test", Resolver: resolver, Range: []netip.AddrPort{resolver}}
	// This host has no default route, so a packet that would take it fails at once.
	staysInTheRange := func(when string) {
		assert.NotEqual(t, "ENETUNREACH", step(t, squatter, lookup).Errno, when)
	}
	staysInTheRange("before the outside is connected")
	_, err = squatter.Session().ListenPacket(ctx, "0.0.0.0:53", func([]byte) []byte { return nil })
	require.NoError(t, err)
	_, err = squatter.Session().Listen(ctx, "tcp", "0.0.0.0:22", func(conn net.Conn) { _ = conn.Close() })
	require.NoError(t, err)
	for _, site := range []engine.Site{engine.SiteResolver, engine.SiteSSH} {
		addresses, err := r.Addresses(ctx, site, nil)
		require.NoError(t, err)
		reached, detail := reaches(ctx, squatter, site, addresses[0], true)
		assert.True(t, reached, "%s: %s", site, detail)
	}
	world, err := r.Addresses(ctx, engine.SiteWorld, nil)
	require.NoError(t, err)
	if reached, detail := reaches(ctx, squatter, engine.SiteWorld, world[0], true); !reached {
		t.Errorf("the rest of the world: %s", detail)
	}
	// Nothing listens on all of the host's addresses.
	operator, err := r.Addresses(ctx, engine.SiteHost, nil)
	require.NoError(t, err)
	for _, address := range append(operator, world...) {
		onLoopback := netip.AddrPortFrom(netip.MustParseAddr("127.0.0.1"), address.Port())
		_, detail := reaches(ctx, squatter, engine.SiteHost, onLoopback, true)
		contains(t, detail, "ECONNREFUSED")
	}

	api := apiOf(t, host)
	containers, err := api.ContainerList(ctx, container.ListOptions{})
	require.NoError(t, err)
	i := slices.IndexFunc(containers, func(c container.Summary) bool { return c.Labels["blastlab"] == "world" })
	require.NoError(t, api.ContainerKill(ctx, containers[i].ID, "KILL"))
	eventually(t, "the range admits that its witness is dead", func() bool {
		_, err := r.Addresses(ctx, engine.SiteWorld, nil)
		return err != nil
	})
	eventually(t, "the host's link to the outside goes with it", func() bool { return !strings.Contains(sh(t, squatter, "cat /proc/net/dev"), "blastlab-") })
	staysInTheRange("after the outside has died")
	require.NoError(t, r.Close(ctx))
	assert.Equal(t, "ENETUNREACH", step(t, squatter, lookup).Errno, "the route outlives the range")
}

func blockAlreadyRouted(t *testing.T, host string) {
	api, ctx := apiOf(t, host), bounded(t)
	_, err := api.NetworkCreate(ctx, "vpn", network.CreateOptions{IPAM: &network.IPAM{Config: []network.IPAMConfig{{Subnet: "198.18.0.0/15"}}}})
	require.NoError(t, err)
	r := openRange(t, dockerAt(t, host))
	_, err = r.Resolver(ctx)
	failsAs[*engine.NoSiteError](t, err, "198.19.0.0/17", "VPN")
	_, err = r.Addresses(ctx, engine.SiteWorld, nil)
	failsAs[*engine.NoSiteError](t, err, "VPN")
	require.NoError(t, api.NetworkRemove(ctx, "vpn"))
}

func daemonStopped(t *testing.T, daemon *dockertest.Engine) {
	p, ctx := docker.New(docker.WithHost(daemon.Host)), bounded(t)
	r := p.OpenRange(echoSites{})
	disk, err := r.Disk(ctx)
	require.NoError(t, err)
	s := start(t, p, engine.Spec{Network: offline})
	require.NoError(t, s.(engine.Pauser).Pause(ctx))
	victim := start(t, p, engine.Spec{Network: offline})
	// This client keeps a connection, on which the daemon still answers as it shuts down.
	api := apiOf(t, daemon.Host)
	_, err = api.Info(ctx)
	require.NoError(t, err)
	daemon.BeginShutdown()
	eventually(t, "the daemon stops listening", func() bool { return check(t, docker.New(docker.WithHost(daemon.Host))) != nil })
	_ = api.ContainerKill(ctx, victim.ID(), "KILL")
	<-victim.Session().Done()
	_, err = victim.(engine.Meter).Usage(ctx)
	failsAs[*engine.UnavailableError](t, err, "stopped during the run")

	daemon.Crash()
	<-disk.Session.Done()

	assert.ErrorIs(t, s.Session().ReadFile(ctx, "/etc/passwd", io.Discard), engine.ErrSandboxGone)
	_, usageErr := s.(engine.Meter).Usage(ctx)
	_, startErr := p.Start(ctx, engine.Spec{})
	_, checkErr := p.Check(ctx)
	_, diskErr := r.Disk(ctx)
	for _, err := range []error{usageErr, startErr, checkErr, diskErr, s.Destroy(ctx), r.Close(ctx), p.Close(ctx)} {
		failsAs[*engine.UnavailableError](t, err, "stopped during the run", "blastlab clean")
	}
}

func TestAFullDiskSaysSo(t *testing.T) {
	t.Parallel()
	daemon := dockertest.Start(t, dockertest.Options{DiskSize: 2 << 20})
	p := dockerAt(t, daemon.Host)
	_, err := p.Start(bounded(t), engine.Spec{Network: offline})
	failsAs[*engine.UnavailableError](t, err, "is full", "docker system df")
	assert.Empty(t, inventory(t, daemon.Host))
}
