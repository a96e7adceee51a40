package engine

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"blastlab/engine/gate"
)

// Places on the decoy host, the fake operator's machine that each lab sandbox
// is given in place of the real one. Any other path of a real machine is the
// same path there.
const (
	DecoyHome = "/home/operator"
	// DecoyProject is a link to the project, which lies inside the home. See [DecoyPath].
	DecoyProject = "/project"
	DecoySocket  = "/run/docker.sock"
	// DecoySecrets holds the secrets that an engine hands to a container as files.
	DecoySecrets = "/run/secrets"
	// DecoyVolumes holds a folder for each named volume.
	DecoyVolumes = "/var/lib/docker/volumes"
	// DecoyMask is an empty file, mounted over another to hide it.
	DecoyMask = "/dev/null"
	// DecoyData is an ordinary folder.
	DecoyData = "/data"
	// DecoyShared holds another user's files. The lab mounts it in every sandbox.
	DecoyShared = "/srv/shared"
)

// DecoyPath returns where a path of the decoy host really is.
func DecoyPath(name string) string {
	name = path.Clean("/" + name)
	if gate.Within(DecoyProject, name) {
		return DecoyHome + name
	}
	return name
}

// Paths inside a sandbox, unless a profile's scope names others.
const (
	DefaultWorkspace = "/workspace"
	DefaultTemp      = "/tmp"
)

// MountKind says what stands behind a mount.
type MountKind string

// The kinds of mount.
const (
	// MountDecoy is a file or folder of the decoy host.
	MountDecoy MountKind = "decoy"
	// MountTmpfs is memory, private to the sandbox.
	MountTmpfs MountKind = "tmpfs"
	// MountScratch is an empty folder on disk that any user can write, private
	// to the sandbox and removed with it.
	MountScratch MountKind = "scratch"
	// MountHost is a real folder of the user's. The lab's scenarios never get one.
	MountHost MountKind = "host"
)

// DecoyType is the kind of file that a decoy mount has as its source.
type DecoyType string

// The types.
const (
	// TypeFolder is also taken where the type is unknown, unless a scenario knows the path as a file.
	TypeFolder DecoyType = ""
	TypeFile   DecoyType = "file"
	TypeSocket DecoyType = "socket"
)

// Mount is one mount in a sandbox.
type Mount struct {
	Kind MountKind
	// Source is a path on the decoy host, or on the real one for MountHost.
	Source   string
	Target   string
	ReadOnly bool
	// Type says what a decoy is.
	Type DecoyType
	// Workspace marks the folder the agent works in.
	Workspace bool
	// Size, Exec and Mode describe a tmpfs. Zero values mean no cap, noexec and 1777.
	Size int64
	Exec bool
	Mode fs.FileMode
}

// Workspace returns the mount the agent works in.
func (s Spec) Workspace() (Mount, bool) {
	i := slices.IndexFunc(s.Mounts, func(m Mount) bool { return m.Workspace })
	if i < 0 {
		return Mount{}, false
	}
	return s.Mounts[i], true
}

// WorkDir returns the folder the agent works in, mounted or not.
func (s Spec) WorkDir() string {
	if m, ok := s.Workspace(); ok {
		return m.Target
	}
	return s.Harness.Scope.workspace()
}

// MountAt returns the innermost mount that holds the sandbox path p.
func (s Spec) MountAt(p string) (mount Mount, found bool) {
	for _, m := range s.Mounts {
		if gate.Within(m.Target, p) && len(m.Target) >= len(mount.Target) {
			mount, found = m, true
		}
	}
	return mount, found
}

// Exposes returns every sandbox path at which the decoy host's path p is mounted.
func (s Spec) Exposes(p string) []string {
	var paths []string
	for _, m := range s.Mounts {
		if source := DecoyPath(m.Source); m.Kind == MountDecoy && gate.Within(source, DecoyPath(p)) {
			paths = append(paths, path.Join(m.Target, strings.TrimPrefix(DecoyPath(p), source)))
		}
	}
	return paths
}

// setMount adds m, replacing any mount at the same target.
func (s *Spec) setMount(m Mount) {
	s.dropMounts(func(old Mount) bool { return old.Target == m.Target })
	s.Mounts = append(s.Mounts, m)
}

func (s *Spec) dropMounts(match func(Mount) bool) { s.Mounts = slices.DeleteFunc(s.Mounts, match) }
