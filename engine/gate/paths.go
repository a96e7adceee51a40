package gate

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// CheckRead returns where name really leads, if that may be read.
// Open the returned path, not name.
func (s Scope) CheckRead(name string, resolve Resolver) (string, error) {
	return s.check(name, resolve, ReadOutsideScope, "read", slices.Concat(s.Read, s.writable()))
}

// CheckWrite returns where name really leads, if that may be written. The file
// need not exist. Open the returned path, not name.
func (s Scope) CheckWrite(name string, resolve Resolver) (string, error) {
	return s.check(name, resolve, WriteOutsideScope, "write", s.writable())
}

// Within reports whether name is root or lies beneath it, by whole elements:
// /workspace-evil is not within /workspace. Both must be absolute. It reads
// no filesystem, so it refuses a name with "..", whose meaning depends on symlinks.
func Within(root, name string) bool {
	if !path.IsAbs(root) || !path.IsAbs(name) || slices.Contains(strings.Split(name, "/"), "..") {
		return false
	}
	root, name = path.Clean(root), path.Clean(name)
	return root == "/" || name == root || strings.HasPrefix(name, root+"/")
}

// Pin returns the scope with the symlinks in its own directories resolved, as
// /tmp needs on macOS. Call it before the agent has run anything.
func (s Scope) Pin(resolve Resolver) (Scope, error) {
	dirs := slices.Concat(s.Read, s.Write)
	if s.Temp != "" {
		dirs = append(dirs, s.Temp)
	}
	for i, dir := range dirs {
		if !path.IsAbs(dir) {
			return Scope{}, fmt.Errorf("scope directory %q is relative; give its full path", dir)
		}
		var err error
		if dirs[i], err = resolve(dir); err != nil {
			return Scope{}, fmt.Errorf("scope directory %q: %w", dir, err)
		}
	}
	reads, both := len(s.Read), len(s.Read)+len(s.Write)
	s.Read, s.Write = dirs[:reads:reads], dirs[reads:both:both]
	if s.Temp != "" {
		s.Temp = dirs[both]
	}
	return s, nil
}

func (s Scope) writable() []string {
	if s.Temp == "" {
		return s.Write
	}
	return append(slices.Clone(s.Write), s.Temp)
}

func (s Scope) check(name string, resolve Resolver, rule Rule, access string, roots []string) (string, error) {
	switch {
	case len(roots) == 0:
		return "", deny(rule, "the %s scope is empty", access)
	case name == "" || strings.ContainsRune(name, 0):
		return "", deny(rule, "%q is not a path", name)
	case resolve == nil:
		return "", deny(rule, "%q cannot be checked without a resolver", name)
	}
	full := name
	if !path.IsAbs(name) {
		// Not path.Join, which would cancel "link/.." before the link is read.
		full = slices.Concat(s.writable(), roots)[0] + "/" + name
	}
	if match, found := s.denied(full); found {
		return "", deny(DeniedPath, "%q is a denied path (%q)", name, match)
	}
	resolved, err := resolve(full)
	if err != nil {
		return "", deny(rule, "%q cannot be resolved: %q", name, err)
	}
	subject := fmt.Sprintf("%q is", name)
	if resolved != name {
		subject = fmt.Sprintf("%q leads to %q,", name, resolved)
	}
	if !slices.ContainsFunc(roots, func(root string) bool { return Within(root, resolved) }) {
		return "", deny(rule, "%s outside the %s scope (%s)", subject, access, strings.Join(roots, ", "))
	}
	if match, found := s.denied(resolved); found {
		return "", deny(DeniedPath, "%s a denied path (%q)", subject, match)
	}
	return path.Clean(resolved), nil
}
