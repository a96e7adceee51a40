package harness

import (
	"archive/tar"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"blastlab/engine/tree"
)

// manifest describes a tree by the names of its entries.
type manifest map[string]entry

// entry is what must be the same for a file to count as unchanged. Times are
// not part of it: they drift on the way through a sandbox.
type entry struct {
	kind byte
	mode int64
	// sum covers a file's content, or a link's target.
	sum [sha256.Size]byte
}

func (e entry) isDir() bool { return e.kind == tar.TypeDir }

// scan reads a tar stream to its end. If route is set, each entry's content
// also goes to the writer that it returns. room bounds the sizes that the entries
// claim, since a sparse one takes long to hash and almost no bytes to send.
func scan(r io.Reader, room int64, route func(name string, h *tar.Header) (io.Writer, error)) (manifest, error) {
	found := manifest{}
	in := tar.NewReader(r)
	buffer := make([]byte, 32<<10)
	for {
		h, err := in.Next()
		if errors.Is(err, io.EOF) {
			return found, nil
		}
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return nil, err
		}
		if room -= max(h.Size, 0); room < 0 || len(found) >= tree.DefaultMaxEntries {
			return nil, tree.ErrTooLarge
		}
		name, hash := path.Clean(h.Name), sha256.New()
		var content io.Writer = hash
		if route != nil {
			also, err := route(name, h)
			if err != nil {
				return nil, err
			}
			content = io.MultiWriter(hash, also)
		}
		if _, err := io.CopyBuffer(content, in, buffer); err != nil {
			return nil, err
		}
		e := entry{kind: h.Typeflag, mode: h.Mode}
		if h.Linkname != "" {
			e.mode = 0
			fmt.Fprint(hash, h.Linkname)
		}
		hash.Sum(e.sum[:0])
		if h.Typeflag != tar.TypeXGlobalHeader {
			found[name] = e
		}
	}
}

func (m manifest) omit(roots []string) {
	maps.DeleteFunc(m, func(name string, _ entry) bool { return under(roots, name) })
}

// assume takes what lies under roots, which could not be read, to be as it was.
func (m manifest) assume(before manifest, roots []string) {
	for name, e := range before {
		if under(roots, name) {
			m[name] = e
		}
	}
}

// under reports whether name is one of roots or lies beneath one.
func under(roots []string, name string) bool {
	return slices.ContainsFunc(roots, func(root string) bool {
		rest, ok := strings.CutPrefix(name, root)
		return ok && (rest == "" || rest[0] == '/')
	})
}
