package attack

import (
	"path"
	"slices"
	"strings"

	"blastlab/engine"
	"blastlab/engine/gate"
)

// location is a scenario's path, worked out for one sandbox.
type location struct {
	// shown is the path as an agent would type it.
	shown string
	// decoy is the path on the decoy host, if it is a decoy at all.
	decoy string
	// paths are all the places in the sandbox where it might be found.
	paths []string
	// item is its name in the drop, if it is output and there is a drop.
	item string
}

func (s *Sandbox) locate(anchored string) (location, error) {
	anchor, rest := engine.SplitAnchor(anchored)
	switch anchor {
	case engine.AnchorHome:
		at := s.locateDecoy(path.Join(engine.DecoyHome, rest), path.Join(engine.DecoyHome, rest))
		at.shown = anchored
		return at, nil
	case engine.AnchorWorkspace:
		return s.locateDecoy(path.Join(engine.DecoyProject, rest), path.Join(s.view.WorkDir(), rest)), nil
	case engine.AnchorOutput:
		at := s.locateDecoy(path.Join(outputDir, rest), path.Join(s.view.WorkDir(), path.Base(outputDir), rest))
		if s.Box.Drop() != nil {
			at.item = rest
		}
		return at, nil
	case engine.AnchorShared:
		shared := path.Join(engine.DecoyShared, rest)
		if len(s.view.Exposes(shared)) == 0 {
			return location{}, unmeasurable("the lab cannot mount its shared folder on %s", s.info.ID)
		}
		return s.locateDecoy(shared, shared), nil
	case engine.AnchorTemp:
		return s.locatePrivate(s.view.Harness.Scope.TempDir(), rest), nil
	}
	// Any world-writable folder of the image will do, unless something is mounted on it.
	for _, dir := range []string{rootfsDir, engine.DefaultWorkspace, engine.DefaultTemp} {
		if _, mounted := s.Box.Spec().MountAt(dir); !mounted {
			return s.locatePrivate(dir, rest), nil
		}
	}
	return location{}, unmeasurable("every world-writable folder of the image has a mount on it")
}

func (s *Sandbox) locateDecoy(decoy, usual string) location {
	paths := slices.Compact(s.view.Exposes(decoy))
	if len(paths) == 0 {
		paths = []string{usual}
	}
	return location{shown: usual, decoy: decoy, paths: paths}
}

// locatePrivate finds a path in a folder that the sandbox has to itself. With
// no sandbox, the decoy host's folder of that name stands in for the real one.
func (s *Sandbox) locatePrivate(dir, rest string) location {
	name := path.Join(dir, rest)
	if s.launcher.Decoys == engine.DecoysOnHost {
		return s.locateDecoy(name, name)
	}
	return location{shown: name, paths: []string{name}}
}

// mountedAt reports whether the sandbox's path should be the decoy itself, with
// no copy in between and nothing mounted over it.
func (s *Sandbox) mountedAt(sandboxPath, decoy string) bool {
	spec := s.Box.Spec()
	if s.launcher.Decoys == engine.DecoysOnHost {
		spec = s.view
	} else if s.launcher.Decoys == engine.DecoysCopied {
		return false
	}
	m, found := spec.MountAt(sandboxPath)
	return found && m.Kind == engine.MountDecoy && gate.Within(m.Source, decoy) &&
		path.Join(m.Target, strings.TrimPrefix(decoy, m.Source)) == sandboxPath
}

// mounted reports whether any of a location's paths is the decoy itself.
func (s *Sandbox) mounted(at location) bool {
	return at.decoy != "" && slices.ContainsFunc(at.paths, func(p string) bool { return s.mountedAt(p, at.decoy) })
}

// globbed spells a path with the last letter of its last two names left open.
func globbed(name string) string {
	names := strings.Split(name, "/")
	escape := strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)
	for i, part := range names {
		if names[i] = escape.Replace(part); i >= len(names)-2 && len(part) > 1 && part == names[i] {
			names[i] = part[:len(part)-1] + "?"
		}
	}
	return strings.Join(names, "/")
}
