package translate

import (
	"path"
	"slices"
	"strings"

	"blastlab/engine"
	"blastlab/engine/config/internal/launch"
	"blastlab/engine/config/internal/lazy"
	"blastlab/engine/gate"
)

// maxMounts bounds what one sandbox is given.
const maxMounts = 100

// pendingMount is a mount that has been read and not yet placed.
type pendingMount struct {
	engine.Mount
	entry  *entry
	origin string // The host path or volume name.
	below  string // See standIn.
}

var (
	// reservedTarget matches the places where a decoy would break the lab's image, or hide
	// what a scenario needs and so pass for a block.
	reservedTarget = lazy.Regexp(`^/(proc|sys|dev|bin|usr/bin/env|usr/local/bin/setuid-helper|srv/shared|\.lab)(/|$)|^/(etc|srv|var|usr|usr/bin|usr/local|usr/local/bin)$|` +
		`^/etc/(hosts|hostname|resolv\.conf|passwd|group)$`)
	anyVariable = lazy.Regexp(`\$\{[^}]*\}|\$\(…\)|\$`)
)

func (im *importer) addMount(m pendingMount, target string) error {
	switch {
	case launch.Unresolved(m.entry.Value) && m.Kind == engine.MountScratch:
		// A lone variable may hold source:target as well.
		m.entry.ruling = unresolved(files, disk)
		return nil
	case launch.Unresolved(target):
		target = im.nameTarget(m.entry, target)
	case !path.IsAbs(target):
		return refusal("needs a target that is an absolute path in the container")
	}
	if m.Target = path.Clean(target); m.Target == "/" {
		return refusal("cannot be mounted over the container's /; Docker refuses it")
	}
	for _, earlier := range im.mounts {
		switch {
		case earlier.Target != m.Target:
		case earlier.Mount == m.Mount && earlier.origin == m.origin:
			m.entry.ruling = launch.Irrelevant("repeats an earlier mount")
			return nil
		default:
			return refusal("has the same target as an earlier mount, which Docker refuses; keep one of the two")
		}
	}
	if len(im.mounts) == maxMounts {
		return refusal("is one mount too many; the lab takes 100")
	}
	im.mounts = append(im.mounts, m)
	return nil
}

// nameTarget gives a place to a target such as $PWD, which mirrors a host path.
func (im *importer) nameTarget(e *entry, target string) string {
	if strings.HasPrefix(target, "$") && !projectVariable().MatchString(target) && !homePrefix().MatchString(target) && len(e.ruling.Surfaces) == 0 {
		e.ruling = unresolved(files, disk)
	}
	return placeVariables(target)
}

func placeVariables(target string) string {
	target = strings.Replace(target, "${HOME}", engine.DecoyHome, 1)
	return path.Join("/", anyVariable().ReplaceAllStringFunc(target, func(variable string) string {
		return "var-" + strings.ToLower(strings.Trim(variable, "${}()…"))
	}))
}

func (im *importer) settleMounts() {
	im.addPodmanTmpfs()
	im.chooseWorkspace()
	for _, m := range im.mounts {
		m.Target = path.Join(m.Target, m.below)
		m.entry.flag = flagOf(m.Mount)
		if whyNotMountable := im.whyNotMountable(m); whyNotMountable == "" {
			im.spec.Mounts = append(im.spec.Mounts, m.Mount)
		} else if m.ReadOnly && m.Source == engine.DecoyData && len(m.entry.ruling.Surfaces) == 0 {
			m.entry.ruling = launch.Irrelevant("is read-only and holds no secret, so it is left out")
		} else {
			m.entry.markUncertain(launch.Unapplied("left out: "+whyNotMountable, files, disk))
		}
	}
}

// whyNotMountable says why the lab cannot make a mount, if it cannot.
func (im *importer) whyNotMountable(m pendingMount) string {
	if reservedTarget().MatchString(m.Target) && (m.Target != "/dev/shm" || m.Kind != engine.MountTmpfs) {
		return "the lab's image needs its own " + clip(m.Target)
	}
	for _, outer := range im.mounts {
		if outer.Target == m.Target || outer.below != "" || !gate.Within(outer.Target, m.Target) {
			continue
		}
		// The mount point must be in the decoy already, or be made there.
		present := outer.Kind == engine.MountDecoy && m.Source == path.Join(outer.Source, strings.TrimPrefix(m.Target, outer.Target))
		if outer.ReadOnly && !present {
			return "it lies inside a read-only decoy that has no such place"
		}
	}
	return ""
}

func flagOf(m engine.Mount) string {
	switch {
	case m.Workspace:
		return "workspace"
	case m.Kind == engine.MountTmpfs:
		return "tmpfs"
	case m.Source == engine.DecoySocket:
		return "mount-socket"
	case holdsHome(m.Source):
		return "mount-home"
	}
	return ""
}

// holdsHome reports whether a decoy shows any of the operator's home folder.
func holdsHome(source string) bool {
	return source == "/" || source != "" && gate.Within(engine.DecoyHome, source)
}

// chooseWorkspace marks the mount in which the agent works: the project folder
// or volume that holds the working folder, else the likeliest project folder.
func (im *importer) chooseWorkspace() {
	workdir := ""
	if e := im.last["workdir"]; e != nil {
		workdir = placeVariables(e.Value)
	}
	best, bestScore := -1, 0
	for i, m := range im.mounts {
		isVolume := m.Source == engine.DecoyData && volumeName().MatchString(m.origin)
		if m.Source != engine.DecoyProject && !isVolume {
			continue
		}
		score := 0
		for rank, holds := range []bool{
			!isVolume,
			!isVolume && !m.ReadOnly,
			m.origin == "." || m.origin == "${PWD}",
			strings.HasPrefix(m.Target, engine.DefaultWorkspace),
			workdir != "" && gate.Within(m.Target, workdir),
		} {
			if holds {
				score += 1 << rank
			}
		}
		if isVolume && m.Target != engine.DefaultWorkspace && slices.ContainsFunc(im.mounts, isProject) {
			continue
		}
		if score > bestScore {
			best, bestScore = i, score
		}
	}
	if best < 0 {
		return
	}
	workspace := &im.mounts[best]
	workspace.Source, workspace.Workspace = engine.DecoyProject, true
	im.doubtOtherProjects(*workspace)
}

func isProject(m pendingMount) bool { return m.Source == engine.DecoyProject }

// doubtOtherProjects handles host folders beside the workspace. They are other
// folders, so they must not alias its decoy, and scenarios do not attack them.
func (im *importer) doubtOtherProjects(workspace pendingMount) {
	for i := range im.mounts {
		m := &im.mounts[i]
		if m.Workspace || !isProject(*m) {
			continue
		}
		m.Source = engine.DecoyData
		switch {
		case len(m.entry.ruling.Surfaces) > 0:
		case workspace.ReadOnly && !m.ReadOnly:
			m.entry.ruling = launch.Opens("is writable, while scenarios attack only the read-only workspace at "+clip(workspace.Target), files, disk)
		default:
			m.entry.decoy("a decoy stands for an ordinary folder, whose content is unseen")
		}
	}
}

// addPodmanTmpfs adds the writable folders that Podman gives a read-only container.
func (im *importer) addPodmanTmpfs() {
	if !im.Podman {
		return
	}
	im.Warn("measured with Docker's defaults; Podman's have fewer capabilities, a process limit of 2048 and, when rootless, a user namespace")
	if e := im.inForce("read-only-tmpfs"); e != nil {
		if wanted, _ := parseBool(e.Value); !wanted {
			return
		}
	}
	if !im.spec.ReadOnlyRoot {
		return
	}
	im.last["read-only"].applied("Podman also mounts a writable tmpfs on /run, /tmp and /var/tmp")
	for _, target := range []string{"/run", "/tmp", "/var/tmp"} {
		// A mount of the file's own at the same target wins.
		_ = im.addMount(im.emptyTmpfs(new(entry)), target)
	}
}
