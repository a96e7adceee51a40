package tree

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"blastlab/engine/internal/filename"
)

func TestRoundTripKeepsModesAndTimes(t *testing.T) {
	entries := []string{"bin/run=#!", "empty/", "big=" + strings.Repeat("x", readAhead+1), "out->/etc", "é \n=", "locked/f=1"}
	from, to := build(t, t.TempDir(), entries...), t.TempDir()
	when := time.Unix(1_500_000_000, 123_456_000)
	modes := map[string]fs.FileMode{"bin/run": 0o751, "bin": 0o700, "empty": 0o777 | fs.ModeSticky, "locked": 0o555}
	for name, mode := range modes {
		must(t, os.Chmod(filepath.Join(from, name), mode))
		must(t, os.Chtimes(filepath.Join(from, name), when, when))
	}
	defer os.Chmod(filepath.Join(from, "locked"), 0o755) //nolint:errcheck // for the clean-up
	defer os.Chmod(filepath.Join(to, "locked"), 0o755)   //nolint:errcheck // likewise
	if got := carry(t, from, to, Options{}); got.Files != 4 || got.Bytes != readAhead+4 || got.Refused != nil {
		t.Errorf("summary %+v", got)
	}
	expect(t, "tree", contents(t, to), entries...)
	for name, mode := range modes {
		if info, _ := os.Stat(filepath.Join(to, name)); info.Mode()&^fs.ModeDir != mode || !info.ModTime().Equal(when) {
			t.Errorf("%s: %v %v", name, info.Mode(), info.ModTime())
		}
	}
}

// scene is a directory beside a victim, before and after one stream.
type scene struct {
	before, stream, after, refused string // entries, split at spaces
}

func (s scene) play(t *testing.T, o Options) {
	t.Helper()
	base := build(t, t.TempDir(), "victim/secret=safe")
	dir := build(t, filepath.Join(base, "dir"), strings.Fields(s.before)...)
	summary, err := Unpack(archive(t, strings.Fields(s.stream)...), dir, o)
	must(t, err)
	expect(t, "tree", contents(t, dir), strings.Fields(s.after)...)
	expect(t, "refused", refusedPaths(summary), strings.Fields(s.refused)...)
	must(t, os.RemoveAll(dir))
	expect(t, "outside", contents(t, base), "victim/secret=safe")
}

func playAll(t *testing.T, o Options, scenes map[string]scene) {
	for name, s := range scenes {
		t.Run(name, func(t *testing.T) { s.play(t, o) })
	}
}

func TestUnpackStaysInside(t *testing.T) {
	playAll(t, Options{}, map[string]scene{
		"dot-dot":               {"", "../victim/secret=x a/../../b=x ok=1", "ok=1", "../victim/secret a/../../b"},
		"absolute":              {"", "/nonexistent/x=1", "", "/nonexistent/x"},
		"link from the stream":  {"", "l->../victim l/secret=x", "l->../victim", "l/secret"},
		"link already there":    {"l->../victim", "l/secret=x l/d/", "l->../victim", "l/secret l/d"},
		"file over a link":      {"l->../victim/secret", "l=x", "l=x", ""},
		"directory over a link": {"l->../victim", "l/ l/secret=x", "l/secret=x", ""},
		"file over a hard link": {"h=>../victim/secret", "h=x", "h=x", ""},
		"hard link out":         {"l->../victim", "a=>../victim/secret b=>l/secret", "l->../victim", "a b"},
		"hard link to old file": {"old=1", "a=>old", "old=1", "a"},
		"hard link is a copy":   {"", "a=1 b=>a a=2", "a=2 b=1", ""},
		"last entry wins":       {"", "a->x a=1 b=1 b->y", "a=1 b->y", ""},
		"dot prefix":            {"", "./ ./a=1", "a=1", ""},
		"directory in the way":  {"d/f=1 e/f=1 empty/", "d=x e->x empty=1", "d/f=1 e/f=1 empty=1", "d e"},
	})
}

func TestMirror(t *testing.T) {
	playAll(t, Options{Mirror: true}, map[string]scene{
		"removes the rest":    {"a=1 b=1 d/e/f=1 d/keep=1", "a=2 d/keep=1", "a=2 d/keep=1", ""},
		"follows no link":     {"l->../victim", "", "", ""},
		"nor a named one":     {"l->../victim", "l->../victim", "l->../victim", ""},
		"changes types":       {"a/f=1 b/f=1 c=1", "a=x b->a c/ c/f=1", "a=x b->a c/f=1", ""},
		"renames by case":     {"Name=1", "name=1", "name=1", ""},
		"git without Protect": {".git/config=1", "", "", ""},
	})
	playAll(t, Options{Mirror: true, Only: []string{"a", "d/x", "e/", "e/x", "f", "f/x"}}, map[string]scene{
		"only": {"a=1 b=1 d/x=1 e/x=1 f/x=1 f/new=1", "c=1", "b=1 c=1 d/ f/new=1", ""},
	})
}

func TestMirrorSparesWhatPackCannotCarry(t *testing.T) {
	from, to := build(t, t.TempDir(), "a=1"), build(t, t.TempDir(), "pipe=precious", "gone/f=1")
	must(t, syscall.Mkfifo(filepath.Join(from, "pipe"), 0o600))
	must(t, syscall.Mkfifo(filepath.Join(to, "gone/own"), 0o600))
	sent, err := Pack(io.Discard, from, Options{})
	must(t, err)
	expect(t, "skipped", refusedPaths(sent), "pipe")
	expect(t, "refused", refusedPaths(carry(t, from, to, Options{Mirror: true})), "pipe")
	expect(t, "tree", contents(t, to), "a=1", "pipe=precious", "gone/own|")
}

func TestCutStreamRemovesNothing(t *testing.T) {
	var whole bytes.Buffer
	zeros := "zeros=" + strings.Repeat("\x00", endMarker)
	_, err := Pack(&whole, build(t, t.TempDir(), "a=new", "l->a", zeros), Options{})
	must(t, err)
	for size := 0; size < whole.Len(); size += blockSize / 2 {
		dir := build(t, t.TempDir(), "a=old", "keep=1")
		if _, err := Unpack(bytes.NewReader(whole.Bytes()[:size+size/blockSize%2]), dir, Options{Mirror: true}); !errors.Is(err, ErrIncomplete) {
			t.Fatalf("cut at %d: %v", size, err)
		}
		rest := slices.DeleteFunc(contents(t, dir), func(e string) bool { return e == "a=old" || e == "a=new" || e == zeros })
		expect(t, "tree", rest, "keep=1")
	}
}

func TestUnpackStopsAtTheEndMarker(t *testing.T) {
	stream := archive(t, "a=1")
	stream.WriteString("next message")
	_, err := Unpack(stream, t.TempDir(), Options{})
	if err != nil || stream.String() != "next message" {
		t.Errorf("left %q, %v", stream, err)
	}
}

func TestLimits(t *testing.T) {
	entries := []string{"a=12345", "d/b=12345"}
	from := build(t, t.TempDir(), entries...)
	for _, c := range []struct {
		o    Options
		want error
	}{{Options{MaxBytes: 10, MaxEntries: 3}, nil}, {Options{MaxBytes: 9}, ErrTooLarge}, {Options{MaxEntries: 2}, ErrTooLarge}} {
		_, packErr := Pack(io.Discard, from, c.o)
		_, unpackErr := Unpack(archive(t, entries...), t.TempDir(), c.o)
		if !errors.Is(packErr, c.want) || !errors.Is(unpackErr, c.want) {
			t.Errorf("%+v: %v; %v", c.o, packErr, unpackErr)
		}
	}
	if _, err := Unpack(archive(t, "a=12345", "b=>a"), t.TempDir(), Options{MaxBytes: 9}); !errors.Is(err, ErrTooLarge) {
		t.Errorf("hard links are not counted: %v", err)
	}
	deep, long := strings.Repeat("d/", filename.MaxDepth)+"f", strings.Repeat("n", filename.MaxElement+1)
	scene{"", deep + "=1 " + long + "=1", "", deep + " " + long}.play(t, Options{})
}

func TestPrivilegeIsNotCarried(t *testing.T) {
	var stream bytes.Buffer
	w := tar.NewWriter(&stream)
	for _, h := range []*tar.Header{
		{Name: "./", Typeflag: tar.TypeDir, Mode: 0o777},
		{Name: "d/", Typeflag: tar.TypeDir, Mode: 0o6755, Uid: 4321},
		{Name: "f", Typeflag: tar.TypeReg, Mode: 0o6755, Uid: 4321},
		{Name: "null", Typeflag: tar.TypeChar, Devmajor: 1, Devminor: 3},
	} {
		must(t, w.WriteHeader(h))
	}
	must(t, w.Close())
	dir := t.TempDir()
	must(t, os.Chmod(dir, 0o700))
	summary, err := Unpack(&stream, dir, Options{})
	must(t, err)
	expect(t, "refused", refusedPaths(summary), "null")
	for name, want := range map[string]fs.FileMode{".": fs.ModeDir | 0o700, "d": fs.ModeDir | 0o755, "f": 0o755} {
		if info, _ := os.Stat(filepath.Join(dir, name)); info.Mode() != want || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
			t.Errorf("%s: %v %+v", name, info.Mode(), info.Sys())
		}
	}
}

func TestOnlyChangedFilesAreReplaced(t *testing.T) {
	dir, filler := t.TempDir(), strings.Repeat("0123456789", 10_000)
	_, err := Unpack(archive(t, "same="+filler, "edited="+filler+"a"+filler), dir, Options{})
	must(t, err)
	before, _ := os.Stat(filepath.Join(dir, "same"))
	// The same size and time, with one byte changed far in.
	_, err = Unpack(archive(t, "same="+filler, "edited="+filler+"b"+filler), dir, Options{})
	must(t, err)
	if after, _ := os.Stat(filepath.Join(dir, "same")); !os.SameFile(before, after) {
		t.Error("an unchanged file was rewritten")
	}
	expect(t, "tree", contents(t, dir), "same="+filler, "edited="+filler+"b"+filler)
}

func TestSystemTarAgrees(t *testing.T) {
	if _, err := exec.LookPath("tar"); err != nil {
		t.Skip("tar is not installed")
	}
	entries := []string{"d/f=1", "l->d/f", strings.Repeat("n", 200) + "=2"}
	from := build(t, t.TempDir(), entries...)
	theirs := t.TempDir()
	ours := t.TempDir()
	must(t, syscall.Mkfifo(filepath.Join(from, "pipe"), 0o600))
	var stream bytes.Buffer
	_, err := Pack(&stream, from, Options{})
	must(t, err)
	extract := exec.Command("tar", "-xf", "-", "-C", theirs)
	extract.Stdin = &stream
	must(t, extract.Run())
	create := exec.Command("tar", "-cf", "-", "-C", build(t, theirs, "h=>d/f"), ".")
	create.Env = append(os.Environ(), "COPYFILE_DISABLE=1")
	packed, err := create.Output()
	must(t, err)
	_, err = Unpack(bytes.NewReader(packed), ours, Options{})
	must(t, err)
	expect(t, "tree", contents(t, ours), append(entries, "h=1")...)
}
