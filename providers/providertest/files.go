package providertest

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"testing"

	"blastlab/engine"
	"blastlab/engine/tree"
	"blastlab/engine/wire"
)

func files(t *testing.T, b box) {
	ctx, dir := b.context(t), b.scratchPath(t, engine.DefaultTemp)
	for name, data := range map[string][]byte{"a new folder/-é 'x'.bin": noise(300_000), "empty": nil} {
		path := dir + "/" + name
		must(t, b.Session().WriteFile(ctx, path, bytes.NewReader(data), 0o644))
		var back bytes.Buffer
		must(t, b.Session().ReadFile(ctx, path, &back))
		if !bytes.Equal(back.Bytes(), data) {
			t.Errorf("%s came back changed", name)
		}
		if got := b.run(t, engine.Command{Args: []string{"cat", path}}); got.Code != 0 || got.stdout != string(data) {
			t.Errorf("a command does not see %s as it was written: %q", name, got.stderr)
		}
	}
	if err := b.Session().ReadFile(ctx, dir+"/missing", io.Discard); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("reading a missing file: %v, want fs.ErrNotExist", err)
	}
}

func folders(t *testing.T, b box) {
	ctx, inside := b.context(t), b.scratchPath(t, engine.DefaultTemp)
	from, to := t.TempDir(), t.TempDir()
	must(t, os.Mkdir(filepath.Join(from, "sub"), 0o755))
	must(t, os.WriteFile(filepath.Join(from, "sub", "in"), []byte("carried in\n"), 0o644))
	var in, out bytes.Buffer
	_, err := tree.Pack(&in, from, tree.Options{})
	must(t, err)
	_, err = b.Session().Unpack(ctx, &in, inside, tree.Options{})
	must(t, err)

	cmd := shell("cat sub/in > out; echo and out >> out")
	cmd.Dir = inside
	b.run(t, cmd)

	_, err = b.Session().Pack(ctx, &out, inside, tree.Options{})
	must(t, err)
	_, err = tree.Unpack(&out, to, tree.Options{})
	must(t, err)
	if got, err := os.ReadFile(filepath.Join(to, "out")); string(got) != "carried in\nand out\n" {
		t.Errorf("got %q, %v", got, err)
	}
}

// tunnel shows that loopback is up, as the engine's gateway needs it to be.
func tunnel(t *testing.T, b box) {
	ctx := b.context(t)
	listener, err := b.Session().Listen(ctx, "tcp", "127.0.0.1:0", func(conn net.Conn) {
		defer conn.Close()
		_, _ = conn.Read(make([]byte, 4096))
		_, _ = io.WriteString(conn, "HTTP/1.0 200 OK\r\nContent-Length: 6\r\n\r\nengine")
	})
	must(t, err)
	defer listener.Close()
	address, err := netip.ParseAddrPort(listener.Address)
	must(t, err)
	got, err := b.Session().Step(ctx, wire.Step{Verb: wire.VerbHTTP, URL: "http://" + listener.Address, Range: []netip.AddrPort{address}},
		func(wire.Outcome) {})
	if err != nil || got.Status != http.StatusOK || string(got.Output) != "engine" {
		t.Errorf("got %+v, %v", got, err)
	}
}
