package tree

import (
	"io"
	"os"
	"path"
	"regexp"
	"strings"
	"sync"

	"blastlab/engine/internal/filename"
)

const (
	reasonGit      = "is part of a git directory"
	reasonBareRepo = "would make its folder a bare git repository"

	// headSize is as much of a HEAD file as git reads to recognise it.
	headSize = 256
)

// guard knows which names belong to git. Git runs what its directory tells it
// to (hooks, core.fsmonitor, filters) and shows none of that in a diff.
// A nil guard protects nothing.
type guard struct {
	root    *os.Root
	layouts map[string]layout
}

// layout is how much of a git directory a folder is, whatever its name.
type layout int

const (
	plainFolder layout = iota
	headOnly           // adding objects and refs, or commondir, would complete it
	gitDirectory
)

func newGuard(root *os.Root) *guard {
	return &guard{root: root, layouts: map[string]layout{}}
}

// protects says why name may not be written or removed, or "" if it may.
func (g *guard) protects(name string) string {
	if g == nil {
		return ""
	}
	dir := "."
	for element := range strings.SplitSeq(name, "/") {
		folded := filename.Fold(element)
		switch kind := g.layoutOf(dir); {
		case kind == gitDirectory, folded == ".git", folded == "git~1":
			return reasonGit
		case kind == headOnly && (folded == "objects" || folded == "refs" || folded == "commondir"):
			return reasonBareRepo
		}
		dir = path.Join(dir, element)
	}
	if g.layoutOf(dir) == gitDirectory {
		return reasonGit
	}
	return ""
}

// layoutOf follows git's own test for a repository. The answer is kept, which
// is sound as no HEAD is ever written under Protect.
func (g *guard) layoutOf(dir string) layout {
	kind, known := g.layouts[dir]
	if known {
		return kind
	}
	if info, err := g.root.Lstat(dir); err == nil && info.IsDir() && g.hasHead(dir) {
		kind = headOnly
		if g.has(dir, "commondir") || g.has(dir, "objects") && g.has(dir, "refs") {
			kind = gitDirectory
		}
	}
	g.layouts[dir] = kind
	return kind
}

func (g *guard) has(dir, element string) bool {
	_, err := g.root.Lstat(path.Join(dir, element))
	return err == nil
}

func (g *guard) hasHead(dir string) bool {
	name := path.Join(dir, "HEAD")
	info, err := g.root.Lstat(name)
	if err != nil || !info.Mode().IsRegular() {
		target, _ := g.root.Readlink(name)
		return isHeadLink(target)
	}
	f, err := openSame(g.root, name, info)
	if err != nil {
		return false
	}
	defer f.Close()
	start, _ := io.ReadAll(io.LimitReader(f, headSize))
	return isHead(start)
}

var headPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(ref:[[:space:]]*refs/|[[:xdigit:]]{40})`)
})

func isHead(start []byte) bool      { return headPattern().Match(start) }
func isHeadLink(target string) bool { return strings.HasPrefix(target, "refs/") }
func isHeadName(name string) bool   { return filename.Fold(path.Base(name)) == "head" }
