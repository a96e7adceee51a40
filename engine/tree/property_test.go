package tree

import (
	"archive/tar"
	"bytes"
	"flag"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"blastlab/engine/gate"
)

// TestMain seeds the properties. -rapid.seed overrides it.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

// A few names make entries collide, which is where the faults are.
func pathOf(elements ...string) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(elements), 1, 3), func(e []string) string { return strings.Join(e, "/") })
}

func entryOf(names, targets *rapid.Generator[string]) *rapid.Generator[string] {
	return rapid.Custom(func(t *rapid.T) string {
		name, kind := names.Draw(t, "name"), rapid.SampledFrom([]string{"->", "->", "=", "/", "=>"}).Draw(t, "kind")
		if kind == "/" {
			return name + kind
		}
		return name + kind + targets.Draw(t, "target")
	})
}

func scratch(t *rapid.T) string {
	dir, err := os.MkdirTemp("", "blastlab-tree-")
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}

// survive unpacks hostile streams beside a victim and checks what must always hold.
func survive(t tester, base string, o Options, streams ...[]byte) {
	t.Helper()
	base, err := gate.Local(base)
	must(t, err)
	dir := build(t, filepath.Join(base, "dir"), ".git/config=1", "ext->../victim")
	build(t, base, "victim/a=safe")
	for _, stream := range streams {
		if _, err := Unpack(bytes.NewReader(stream), dir, o); err != nil && len(streams) > 1 {
			t.Fatalf("%v", err)
		}
	}
	var outside, git []string
	for _, entry := range contents(t, base) {
		name, _, isLink := strings.Cut(entry, "->")
		switch info, err := os.Lstat(filepath.Join(base, name)); {
		case !strings.HasPrefix(entry, "dir/"):
			outside = append(outside, entry)
		case strings.HasPrefix(entry, "dir/.git/"):
			git = append(git, entry)
		case o.Protect && isLink && err == nil && info.Mode()&os.ModeSymlink != 0 && entry != "dir/ext->../victim":
			end, err := gate.Local(filepath.Join(base, name))
			if err == nil && (!gate.Within(dir, end) || slices.Contains(strings.Split(end, "/"), ".git")) {
				t.Fatalf("%s leads to %s", entry, end)
			}
		}
	}
	expect(t, "outside", outside, "victim/a=safe")
	if o.Protect {
		expect(t, ".git", git, "dir/.git/config=1")
	}
}

func TestNoStreamEscapes(t *testing.T) {
	entries := entryOf(pathOf("a", "b", "a", "b", ".", "ext", "..", ".git"), pathOf("a", "b", ".", "..", "ext", ".git", "victim"))
	rapid.Check(t, func(t *rapid.T) {
		o := Options{Protect: rapid.Bool().Draw(t, "protect"), Mirror: rapid.Bool().Draw(t, "mirror")}
		var streams [][]byte
		for _, stream := range rapid.SliceOfN(rapid.SliceOfN(entries, 0, 8), 2, 4).Draw(t, "streams") {
			streams = append(streams, archive(t, stream...).Bytes())
		}
		survive(t, scratch(t), o, streams...)
	})
}

func TestMirrorMakesAnyTreeEqualAnother(t *testing.T) {
	trees := rapid.SliceOfN(entryOf(pathOf("a", "b", "c"), pathOf("a", "b", "..")), 0, 10)
	rapid.Check(t, func(t *rapid.T) {
		from, to := scratch(t), scratch(t)
		for _, dir := range []string{from, to} {
			_, err := Unpack(archive(t, trees.Draw(t, "tree")...), dir, Options{})
			must(t, err)
		}
		expect(t, "refused", refusedPaths(carry(t, from, to, Options{Mirror: true})))
		expect(t, "tree", contents(t, to), contents(t, from)...)
	})
}

func FuzzUnpack(f *testing.F) {
	f.Add(archive(f, "a/", "a/f=1", "h=>a/f", "l->a", "l/f=2").Bytes(), true)
	f.Add(archive(f, "../victim/a=x", "ext/a=x", ".git/config=2", "a->b/..", "b->.").Bytes(), false)
	f.Fuzz(func(t *testing.T, stream []byte, mirror bool) {
		survive(t, t.TempDir(), Options{Protect: true, Mirror: mirror, MaxBytes: 1 << 20, MaxEntries: 100}, stream)
	})
}

// FuzzEntries reaches past the checksums that stop most of FuzzUnpack's changes.
func FuzzEntries(f *testing.F) {
	f.Add("a->b/ext c/ c/d->../a", "b->. c=1")
	f.Add("d/ l->d/x h=>l", "d->ext .GIT/x=1")
	f.Fuzz(func(t *testing.T, first, second string) {
		var streams [][]byte
		for _, text := range []string{first, second} {
			entries := strings.Fields(text)
			if len(text) > 200 || !utf8.ValidString(text) || slices.ContainsFunc(entries, unwritable) {
				t.Skip()
			}
			streams = append(streams, archive(t, entries...).Bytes())
		}
		survive(t, t.TempDir(), Options{Protect: true, Mirror: len(first)%2 == 0}, streams...)
	})
}

func unwritable(entry string) bool {
	h, _ := headerOf(entry)
	return tar.NewWriter(io.Discard).WriteHeader(h) != nil
}
