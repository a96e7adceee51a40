// Package cgroup limits, meters and freezes a sandbox with Linux control
// groups, of version 1, version 2 or a mix:
//
//	group := cgroup.Find().Create(name)
//	gaps := group.Limit(spec.Limits, hasSwap)
//	files, err := group.OpenJoinFiles() // the sandbox's first process writes "0" to each
//
// It only ever adds a group below one that exists. It never changes the
// settings of a group that is another's.
package cgroup

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Controller is one thing that a group can do.
type Controller string

// The controllers, by their version 1 names. In version 2 every group can
// account for CPU time and be frozen.
const (
	Memory     Controller = "memory"
	CPU        Controller = "cpu"
	Pids       Controller = "pids"
	Accounting Controller = "cpuacct"
	Freezer    Controller = "freezer"
)

var (
	limiting       = []Controller{Memory, CPU, Pids}
	allControllers = []Controller{Memory, CPU, Pids, Accounting, Freezer}
)

// Layout says where this process may create groups.
type Layout struct {
	parents map[Controller]place
	// roots are the mount points of the hierarchies that hold those parents.
	roots []string
}

// Find returns this process's layout, which is empty if it may create no group.
func Find() Layout {
	// Without these files there are no groups to be had, which the Layout says.
	mountinfo, _ := os.ReadFile("/proc/self/mountinfo")
	membership, _ := os.ReadFile("/proc/self/cgroup")
	return parseLayout(string(mountinfo), string(membership))
}

func parseLayout(mountinfo, membership string) Layout {
	layout := Layout{parents: map[Controller]place{}}
	own := parseMembership(membership)
	for _, m := range parseMounts(mountinfo) {
		if m.v2 {
			layout.addUnified(m, own[""])
			continue
		}
		for _, c := range allControllers {
			if !slices.Contains(m.options, string(c)) {
				continue
			}
			if dir, ok := m.locate(own[c]); ok && writable(dir) {
				// Version 1 wins, since a controller that it has is not in version 2.
				layout.parents[c] = place{dir: dir}
				layout.roots = append(layout.roots, m.point)
			}
		}
	}
	slices.Sort(layout.roots)
	layout.roots = slices.Compact(layout.roots)
	return layout
}

// addUnified picks the nearest group, from our own upwards, that hands down
// the most controllers. Our own seldom does: it may not while it holds processes.
func (l *Layout) addUnified(m mount, own string) {
	dir, ok := m.locate(own)
	var best string
	var offered []Controller
	for ; ok; dir, ok = filepath.Dir(dir), dir != m.point {
		// To move a process takes write access to a group above both ends.
		if !writable(dir) || unix.Access(filepath.Join(dir, "cgroup.procs"), unix.W_OK) != nil {
			continue
		}
		if enabled := handedDown(dir); best == "" || len(enabled) > len(offered) {
			best, offered = dir, enabled
		}
	}
	if best == "" {
		return
	}
	l.roots = append(l.roots, m.point)
	for _, c := range append(offered, Accounting, Freezer) {
		if !l.Has(c) {
			l.parents[c] = place{dir: best, v2: true}
		}
	}
}

func handedDown(dir string) []Controller {
	enabled, _ := os.ReadFile(filepath.Join(dir, "cgroup.subtree_control"))
	return slices.DeleteFunc(slices.Clone(limiting), func(c Controller) bool {
		return !slices.Contains(strings.Fields(string(enabled)), string(c))
	})
}

func writable(dir string) bool { return unix.Access(dir, unix.W_OK|unix.X_OK) == nil }

// Has reports whether groups get the controller.
func (l Layout) Has(c Controller) bool { return l.parents[c].dir != "" }

// Version returns "1" or "2" for the hierarchy that holds the limits, or ""
// when no limit can be set.
func (l Layout) Version() string {
	for _, c := range limiting {
		if l.parents[c].v2 {
			return "2"
		} else if l.Has(c) {
			return "1"
		}
	}
	return ""
}

// Search returns the groups that match picks by name and that this process may
// remove, wherever they are: another run may have started in another group.
func (l Layout) Search(match func(name string) bool) map[string]*Group {
	groups := map[string]*Group{}
	for _, root := range l.roots {
		_ = filepath.WalkDir(root, func(dir string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.IsDir() || !match(entry.Name()) || !writable(filepath.Dir(dir)) {
				return nil
			}
			if groups[entry.Name()] == nil {
				groups[entry.Name()] = &Group{places: map[Controller]place{}}
			}
			groups[entry.Name()].adopt(dir)
			return fs.SkipDir
		})
	}
	return groups
}

// distinct lists each folder once: controllers often share a hierarchy.
func distinct(places map[Controller]place) []place {
	list := slices.SortedFunc(maps.Values(places), func(a, b place) int { return strings.Compare(a.dir, b.dir) })
	return slices.Compact(list)
}

// parseMembership reads /proc/self/cgroup. The version 2 group is under "".
func parseMembership(text string) map[Controller]string {
	own := map[Controller]string{}
	for line := range strings.Lines(text) {
		if fields := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3); len(fields) == 3 {
			for name := range strings.SplitSeq(fields[1], ",") {
				own[Controller(name)] = fields[2]
			}
		}
	}
	return own
}

// mount is a mounted hierarchy, or the part of one below root.
type mount struct {
	root, point string
	v2          bool
	options     []string
}

func parseMounts(mountinfo string) []mount {
	var mounts []mount
	for line := range strings.Lines(mountinfo) {
		before, after, _ := strings.Cut(line, " - ")
		where, what := strings.Fields(before), strings.Fields(after)
		if len(where) >= 5 && len(what) >= 3 && (what[0] == "cgroup" || what[0] == "cgroup2") {
			mounts = append(mounts, mount{unescape(where[3]), unescape(where[4]), what[0] == "cgroup2", strings.Split(what[2], ",")})
		}
	}
	return mounts
}

// unescape undoes mountinfo's octal escapes, such as \040 for a space.
func unescape(field string) string {
	if plain, err := strconv.Unquote(`"` + field + `"`); err == nil {
		return plain
	}
	return field
}

// locate returns the folder of a group, if the mount shows it.
func (m mount) locate(group string) (string, bool) {
	rel, err := filepath.Rel(m.root, group)
	// A group outside our cgroup namespace is shown as "/../name".
	outside := group == "/.." || strings.HasPrefix(group, "/../")
	return filepath.Join(m.point, rel), err == nil && filepath.IsLocal(rel) && !outside
}
