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

// observeMounts returns the mounts that the probe sees. The decoy host is the root of the outer process.
func observeMounts(outerPID, probePID int) ([]engine.Mount, error) {
	outside, err := readMounts(outerPID)
	if err != nil {
		return nil, err
	}
	inside, err := readMounts(probePID)
	if err != nil {
		return nil, err
	}
	root := slices.IndexFunc(outside, func(m *mountinfo.Info) bool { return m.Mountpoint == "/" })
	if root < 0 {
		return nil, errors.New("the lab's namespaces have no root")
	}
	var mounts []engine.Mount
	for _, m := range inSight(inside) {
		mounts = append(mounts, describeMount(m, outside[root]))
	}
	return mounts, nil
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
	case m.Major == decoyRoot.Major && m.Minor == decoyRoot.Minor && gate.Within(decoyRoot.Root, m.Root):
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
