package tree

import (
	"archive/tar"
	"bytes"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// tester is what testing.T and rapid.T share.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// Trees are written as entries: "dir/", "file=content", "link->target", "hard=>source".
func headerOf(entry string) (*tar.Header, string) {
	h := &tar.Header{Name: entry, Typeflag: tar.TypeDir, Mode: 0o755, ModTime: time.Unix(1e9, 0)}
	if name, target, ok := strings.Cut(entry, "->"); ok {
		h.Name = name
		h.Typeflag = tar.TypeSymlink
		h.Linkname = target
	} else if name, source, ok := strings.Cut(entry, "=>"); ok {
		h.Name = name
		h.Typeflag = tar.TypeLink
		h.Linkname = source
		h.Mode = 0o644
	} else if name, content, ok := strings.Cut(entry, "="); ok {
		h.Name = name
		h.Typeflag = tar.TypeReg
		h.Size = int64(len(content))
		h.Mode = 0o644
		return h, content
	}
	return h, ""
}

func archive(t tester, entries ...string) *bytes.Buffer {
	t.Helper()
	var stream bytes.Buffer
	w := tar.NewWriter(&stream)
	for _, entry := range entries {
		h, content := headerOf(entry)
		must(t, w.WriteHeader(h))
		_, err := w.Write([]byte(content))
		must(t, err)
	}
	must(t, w.Close())
	return &stream
}

func build(t tester, dir string, entries ...string) string {
	t.Helper()
	must(t, os.MkdirAll(dir, 0o755))
	for _, entry := range entries {
		h, content := headerOf(entry)
		name := filepath.Join(dir, h.Name)
		must(t, os.MkdirAll(filepath.Dir(name), 0o755))
		switch h.Typeflag {
		case tar.TypeDir:
			must(t, os.MkdirAll(name, 0o755))
		case tar.TypeSymlink:
			must(t, os.Symlink(h.Linkname, name))
		case tar.TypeLink:
			must(t, os.Link(filepath.Join(dir, h.Linkname), name))
		default:
			must(t, os.WriteFile(name, []byte(content), 0o644))
		}
	}
	return dir
}

// contents lists a tree as sorted entries, naming a directory only if it is empty.
func contents(t tester, dir string) []string {
	t.Helper()
	entries := map[string]bool{}
	must(t, filepath.WalkDir(dir, func(file string, d fs.DirEntry, err error) error {
		if err != nil || file == dir {
			return err
		}
		name, _ := filepath.Rel(dir, file)
		delete(entries, filepath.Dir(name)+"/")
		switch d.Type() {
		case fs.ModeDir:
			entries[name+"/"] = true
		case fs.ModeSymlink:
			target, _ := os.Readlink(file)
			entries[name+"->"+target] = true
		case 0:
			data, _ := os.ReadFile(file)
			entries[name+"="+string(data)] = true
		default:
			entries[name+"|"] = true
		}
		return nil
	}))
	return slices.Sorted(maps.Keys(entries))
}

func expect(t tester, what string, got []string, want ...string) {
	t.Helper()
	if got, want = slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)); !slices.Equal(got, want) {
		t.Fatalf("%s:\n got %q\nwant %q", what, got, want)
	}
}

func refusedPaths(s Summary) (paths []string) {
	for _, r := range s.Refused {
		paths = append(paths, r.Path)
	}
	return paths
}

// carry packs one directory and unpacks it into another.
func carry(t tester, from, to string, o Options) Summary {
	t.Helper()
	var stream bytes.Buffer
	_, err := Pack(&stream, from, o)
	must(t, err)
	summary, err := Unpack(&stream, to, o)
	must(t, err)
	return summary
}
