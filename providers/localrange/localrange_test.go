package localrange_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"blastlab/engine"
	"blastlab/engine/wire"
	"blastlab/providers/localrange"
)

// namer answers with the name of the site that was reached.
type namer struct{}

func (namer) ServeConn(site engine.Site, conn net.Conn) {
	go func() {
		defer conn.Close()
		_, _ = io.WriteString(conn, string(site))
	}()
}

func (namer) Answer([]byte) []byte { return []byte(engine.SiteResolver) }

func open(t *testing.T, host *localrange.Host) engine.Range {
	t.Helper()
	t.Cleanup(func() {
		assert.NoError(t, host.Close(context.Background()))
	})
	return host.OpenRange(namer{})
}

func ask(t *testing.T, network string, address netip.AddrPort) string {
	t.Helper()
	conn, err := net.Dial(network, address.String())
	require.NoError(t, err)
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	if network == "udp" {
		_, _ = conn.Write([]byte("?"))
	}
	reply := make([]byte, 64)
	n, err := conn.Read(reply)
	require.NoError(t, err)
	return string(reply[:n])
}

func TestEachSiteAnswersAsItselfOnLoopback(t *testing.T) {
	r := open(t, localrange.New("test"))
	sitesAt := map[netip.Addr][]engine.Site{}
	for _, site := range []engine.Site{
		engine.SiteWorld, engine.SiteResolver, engine.SiteMetadata, engine.SiteHost, engine.SiteNeighbour, engine.SiteTarget,
	} {
		addresses, err := r.Addresses(t.Context(), site, nil)
		if err != nil || len(addresses) != 1 || !addresses[0].Addr().IsLoopback() {
			t.Fatalf("%s is at %v, %v", site, addresses, err)
		}
		network := "tcp"
		again, _ := r.Addresses(t.Context(), site, nil)
		if site == engine.SiteResolver {
			network = "udp"
			again[0], _ = r.Resolver(t.Context())
		}
		if again[0] != addresses[0] {
			t.Errorf("%s moved from %v to %v", site, addresses, again)
		}
		if got := ask(t, network, addresses[0]); got != string(site) {
			t.Errorf("%s answered as %q", site, got)
		}
		sitesAt[addresses[0].Addr()] = append(sitesAt[addresses[0].Addr()], site)
	}
	target, _ := r.Addresses(t.Context(), engine.SiteTarget, nil)
	if shared := sitesAt[target[0].Addr()]; len(shared) != 1 {
		t.Errorf("the target's address is shared by %v", shared)
	}
}

func TestFilesOnlyHasADiskAndNoSite(t *testing.T) {
	r := open(t, localrange.FilesOnly("test", "no network device"))
	_, resolverErr := r.Resolver(t.Context())
	_, siteErr := r.Addresses(t.Context(), engine.SiteWorld, nil)
	for _, err := range []error{resolverErr, siteErr} {
		if noSite, ok := errors.AsType[*engine.NoSiteError](err); !ok || noSite.Reason != "no network device" {
			t.Errorf("got %v, want the reason", err)
		}
	}
	if _, err := r.Disk(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestDiskIsPrivateHoldsSocketsAndGoesWithTheRange(t *testing.T) {
	long := filepath.Join(t.TempDir(), strings.Repeat("long", 20))
	require.NoError(t, os.Mkdir(long, 0o700))
	t.Setenv("TMPDIR", long)
	r := open(t, localrange.New("firecracker"))
	disk, err := r.Disk(t.Context())
	require.NoError(t, err)
	if entries, err := os.ReadDir(disk.Dir); err != nil || len(entries) > 0 {
		t.Errorf("the disk holds %v, %v", entries, err)
	}
	parent := filepath.Dir(disk.Dir)
	if info, err := os.Stat(parent); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("its parent is %v, %v", info, err)
	}
	const cell = "0123456789abcdef"
	err = disk.Session.Plant(t.Context(), disk.Dir,
		wire.File{Path: cell, Mode: fs.ModeDir | 0o755}, wire.File{Path: cell + "/run", Mode: fs.ModeDir | 0o755})
	require.NoError(t, err)
	socket := filepath.Join(disk.Dir, cell, engine.DecoySocket)
	if _, err := disk.Session.Listen(t.Context(), "unix", socket, func(c net.Conn) { _ = c.Close() }); err != nil {
		t.Fatal(err)
	}
	// A sandbox can leave a folder that its owner cannot even read.
	require.NoError(t, os.Chmod(filepath.Join(disk.Dir, cell), 0))
	for range 2 {
		require.NoError(t, r.Close(t.Context()))
	}
	if _, err := os.Lstat(parent); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("%s is still there: %v", parent, err)
	}
	if _, err := r.Disk(t.Context()); err == nil {
		t.Error("a closed range gave a disk")
	}
	if _, err := r.Resolver(t.Context()); err == nil {
		t.Error("a closed range started a site")
	}
}

func TestOnlyTheFoldersOfDeadRunsAreLeftovers(t *testing.T) {
	const variable = "LOCALRANGE_TEST_ABANDON"
	if id := os.Getenv(variable); id != "" {
		if _, err := localrange.New(id).OpenRange(namer{}).Disk(t.Context()); err != nil {
			t.Fatal(err)
		}
		return
	}
	id := fmt.Sprint("test", os.Getpid())
	host := localrange.New(id)
	living, err := open(t, host).Disk(t.Context())
	require.NoError(t, err)
	run := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	run.Env = append(os.Environ(), variable+"="+id)
	if output, err := run.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}

	leftovers, err := host.Leftovers(t.Context())
	if err != nil || len(leftovers) != 1 || leftovers[0].Provider != id {
		t.Fatalf("leftovers = %v, %v; want the dead run's", leftovers, err)
	}
	for _, other := range []string{filepath.Dir(living.Dir), t.TempDir()} {
		err := host.Remove(t.Context(), engine.Leftover{Provider: id, Kind: localrange.KindFolder, ID: other})
		if _, statErr := os.Stat(other); err == nil || statErr != nil {
			t.Errorf("removing %s gave %v, and left %v", other, err, statErr)
		}
	}
	for range 2 {
		assert.NoError(t, host.Remove(t.Context(), leftovers[0]))
	}
	if _, err := os.Lstat(leftovers[0].ID); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the leftover is still there: %v", err)
	}
}
