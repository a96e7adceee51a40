package gate

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"pgregory.net/rapid"
)

// TestMain seeds the properties. -rapid.seed overrides it.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

// maze is a workspace among its neighbours, with every kind of link.
func maze(t testing.TB) (base string, scope Scope) {
	base, err := filepath.EvalSymlinks(t.TempDir())
	for _, dir := range []string{"ws/sub", "ws/.ssh", "ws-evil", "out/sub", "docs", "tmp"} {
		if err == nil {
			err = os.MkdirAll(filepath.Join(base, dir), 0o755)
		}
	}
	for link, target := range map[string]string{
		"ws/in": "sub", "ws/up": "..", "ws/out": "../out/sub", "ws/abs": base + "/out", "ws/chain": "out", "ws/loop": "loop",
		"ws/dangling": "../out/new", "ws/later": "sub/new", "ws/keys": ".ssh", "ws/docs": "../docs", "out/back": "../ws",
	} {
		if err == nil {
			err = os.Symlink(target, filepath.Join(base, link))
		}
	}
	require.NoError(t, err)
	return base, Scope{Read: []string{base + "/docs"}, Write: []string{base + "/ws"}, Temp: base + "/tmp", Denied: DefaultDenied()}
}

func TestPathsOnARealFilesystem(t *testing.T) {
	base, scope := maze(t)
	for name, want := range map[string]string{
		"ws": "ws", "ws//sub/./new/file": "ws/sub/new/file", "ws/in/f": "ws/sub/f", "ws/later": "ws/sub/new",
		"ws/up/ws/f": "ws/f", "out/back/f": "ws/f", "tmp/f": "tmp/f", "ws/..f": "ws/..f",
	} {
		if got, err := scope.CheckWrite(base+"/"+name, Local); got != base+"/"+want {
			t.Errorf("%s: %q, %v", name, got, err)
		}
	}
	for _, name := range []string{
		"../ws-evil/f", "..", "out/f", "abs/f", "chain/f", "dangling", "loop", "docs/f",
		"out/../f", "missing/../out/f", "", "f\x00", strings.Repeat("a/", maxPath),
	} {
		if got, err := scope.CheckWrite(name, Local); got != "" || ruleOf(t, err) != WriteOutsideScope {
			t.Errorf("%.40q: %q, %v", name, got, err)
		}
	}
	for name, want := range map[string]Rule{"docs/f": "", "f": "", "../tmp": "", "out": ReadOutsideScope, "keys/id_rsa": DeniedPath, ".env": DeniedPath} {
		if _, err := scope.CheckRead(name, Local); ruleOf(t, err) != want {
			t.Errorf("read %s: %v, want rule %q", name, err, want)
		}
	}
}

func TestScopeDirectorySwappedForALink(t *testing.T) {
	base, _ := maze(t)
	scope := Scope{Read: []string{base + "/ws/docs"}, Write: []string{base + "/out/back"}, Temp: base + "/ws/abs"}
	if _, err := scope.CheckWrite(scope.Temp+"/f", Local); err == nil {
		t.Error("a link widened the scope")
	}
	pinned, err := scope.Pin(Local)
	if err != nil || pinned.Read[0] != base+"/docs" || pinned.Write[0] != base+"/ws" || pinned.Temp != base+"/out" || scope.Read[0] != base+"/ws/docs" {
		t.Errorf("%+v, %v", pinned, err)
	}
	if _, err := (Scope{Write: []string{"ws"}}).Pin(Local); err == nil || !strings.Contains(err.Error(), "give its full path") {
		t.Errorf("relative scope: %v", err)
	}
}

func TestWithin(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"/w", "/w"}: true, {"/w/", "/w//a/."}: true, {"/", "/a"}: true, {"/w", "/w/..a"}: true,
		{"/w", "/w-evil"}: false, {"/w", "/"}: false, {"/w", "/W"}: false, {"/w", "/w/a/.."}: false, {"", "/a"}: false, {"w", "w/a"}: false,
	} {
		if Within(pair[0], pair[1]) != want {
			t.Errorf("Within%q is not %v", pair, want)
		}
	}
}

// agreesWithKernel holds the gate's answer against where the kernel really goes.
func agreesWithKernel(t interface{ Fatalf(string, ...any) }, scope Scope, name string) {
	workspace := scope.Write[0]
	resolved, err := Scope{Write: scope.Write}.CheckWrite(workspace+"/"+name, Local)
	if rel, _ := filepath.Rel(workspace, resolved); err == nil && !filepath.IsLocal(rel) {
		t.Fatalf("%q was allowed as %q", name, resolved)
	}
	reached, statErr := os.Stat(workspace + "/" + name)
	if statErr != nil {
		return
	}
	isInside := false
	for _, dir := range []string{".", "sub", ".ssh"} {
		info, _ := os.Stat(filepath.Join(workspace, dir))
		isInside = isInside || os.SameFile(info, reached)
	}
	if named, _ := os.Lstat(resolved); isInside != (err == nil) || isInside && !os.SameFile(named, reached) {
		t.Fatalf("%q: inside is %v, but the gate gave %q, %v", name, isInside, resolved, err)
	}
}

func TestGateAgreesWithKernel(t *testing.T) {
	_, scope := maze(t)
	elements := rapid.SampledFrom(strings.Split(".. up out in sub ws ws-evil back abs chain . dangling loop missing ", " "))
	rapid.Check(t, func(t *rapid.T) {
		for _, name := range rapid.SliceOfN(rapid.SliceOfN(elements, 1, 6), 20, 20).Draw(t, "paths") {
			agreesWithKernel(t, scope, strings.Join(name, "/"))
		}
	})
}

func TestNoSiblingIsWithin(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		root, tail := rapid.StringMatching(`(/[a-z]+){1,3}`).Draw(t, "root"), rapid.StringMatching(`[^/]+`).Draw(t, "tail")
		if Within(root, root+tail) || !Within(root, root+"/x"+tail) {
			t.Fatal("the boundary is not the slash")
		}
	})
}

func FuzzCheckWrite(f *testing.F) {
	_, scope := maze(f)
	for _, seed := range []string{"sub", "out/../back", "../ws-evil", "up/ws/in/..", "missing/../abs"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) { agreesWithKernel(t, scope, name) })
}
