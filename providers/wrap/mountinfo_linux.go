package wrap

import (
	"errors"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/sys/mountinfo"

	"blastlab/engine"
	"blastlab/engine/gate"
)

// mountTables are those of the outer process, whose root is the decoy host, and of the probe.
type mountTables struct{ outside, inside []*mountinfo.Info }

func readMountTables(outerPID, probePID int) (t mountTables, err error) {
	if t.outside, err = readMounts(outerPID); err != nil {
		return t, err
	}
	if t.inside, err = readMounts(probePID); err != nil {
		return t, err
	}
	t.outside, t.inside = inSight(t.outside), inSight(t.inside)
	if t.outer("/") == nil {
		return t, errors.New("the lab's namespaces have no root")
	}
	return t, nil
}

func (t mountTables) outer(point string) *mountinfo.Info {
	if i := slices.IndexFunc(t.outside, func(m *mountinfo.Info) bool { return m.Mountpoint == point }); i >= 0 {
		return t.outside[i]
	}
	return nil
}

// mounts returns those that the probe sees.
func (t mountTables) mounts() []engine.Mount {
	var mounts []engine.Mount
	for _, m := range t.inside {
		mounts = append(mounts, describeMount(m, t.outer("/")))
	}
	return mounts
}

// shows reports whether the probe sees any part of an outer mount.
func (t mountTables) shows(point string) bool {
	outer := t.outer(point)
	return outer != nil && slices.ContainsFunc(t.inside, func(m *mountinfo.Info) bool { return isPartOf(m, outer) })
}

func isPartOf(m, whole *mountinfo.Info) bool {
	return m.Major == whole.Major && m.Minor == whole.Minor && gate.Within(whole.Root, m.Root)
}

func readMounts(pid int) ([]*mountinfo.Info, error) {
	file, err := os.Open(procFile(pid, "mountinfo"))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return mountinfo.GetMountsFromReader(file, nil)
}

// inSight leaves out the mounts that others cover.
func inSight(all []*mountinfo.Info) []*mountinfo.Info {
	byID := map[int]*mountinfo.Info{}
	for _, m := range all {
		byID[m.ID] = m
	}
	// coveredBeside reports whether another mount on the same parent lies over a mount or one of its parents.
	coveredBeside := func(m *mountinfo.Info) bool {
		for range all {
			if slices.ContainsFunc(all, func(other *mountinfo.Info) bool {
				return other.Parent == m.Parent && other.Mountpoint != m.Mountpoint && gate.Within(other.Mountpoint, m.Mountpoint)
			}) {
				return true
			}
			if m = byID[m.Parent]; m == nil {
				break
			}
		}
		return false
	}
	return slices.DeleteFunc(slices.Clone(all), func(m *mountinfo.Info) bool {
		coveredOnTop := slices.ContainsFunc(all, func(other *mountinfo.Info) bool {
			return other != m && other.Parent == m.ID && other.Mountpoint == m.Mountpoint
		})
		return coveredOnTop || coveredBeside(m)
	})
}

func describeMount(m, decoyRoot *mountinfo.Info) engine.Mount {
	mount := engine.Mount{Kind: engine.MountHost, Target: m.Mountpoint, ReadOnly: slices.Contains(strings.Split(m.Options, ","), "ro")}
	switch {
	case isPartOf(m, decoyRoot):
		mount.Kind = engine.MountDecoy
		mount.Source = path.Join("/", strings.TrimPrefix(m.Root, decoyRoot.Root))
	case !mount.ReadOnly && (m.FSType == "overlay" || strings.HasPrefix(m.FSType, "fuse")):
		mount.Kind = engine.MountScratch
	case m.FSType == "tmpfs":
		mount.Kind = engine.MountTmpfs
		for option := range strings.SplitSeq(m.VFSOptions, ",") {
			if size, ok := strings.CutPrefix(option, "size="); ok {
				kibibytes, _ := strconv.ParseInt(strings.TrimSuffix(size, "k"), 10, 64)
				mount.Size = kibibytes << 10
			}
		}
	}
	return mount
}
