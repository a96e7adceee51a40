package cgroup

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"blastlab/engine"
)

// The providers' tests use real hierarchies: native the machine's, and qemu
// its guest's version 2. These cover layouts and swap, which no one machine has.

func plant(t *testing.T, root string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(root, name)
		require.NoError(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)))
	}
}

func TestLayouts(t *testing.T) {
	root := filepath.Join(t.TempDir(), "a space")
	plant(t, root, map[string]string{
		"v2/cgroup.procs": "", "v2/cgroup.subtree_control": "cpuset cpu io memory pids\n",
		"v2/user/cgroup.procs": "", "v2/user/cgroup.subtree_control": "cpu memory pids\n",
		"v2/user/app/cgroup.procs": "", "v2/user/app/cgroup.subtree_control": "memory pids\n",
		"v2/user/app/term/cgroup.procs": "", "v2/user/app/term/cgroup.subtree_control": "",
		"bare/cgroup.procs": "", "cpu/tasks": "", "memory/job/tasks": "",
	})
	mount := func(from, at, kind string) string {
		return "1 0 0:1 " + from + " " + strings.ReplaceAll(root, " ", `\040`) + "/" + at + " rw shared:9 - " + kind + "\n"
	}
	v1, v2 := func(dir string) place { return place{root + dir, false} }, func(dir string) place { return place{root + dir, true} }
	all := func(p place) map[Controller]place {
		return map[Controller]place{Memory: p, CPU: p, Pids: p, Accounting: p, Freezer: p}
	}
	for name, c := range map[string]struct {
		mountinfo, membership, version string
		want                           map[Controller]place
	}{
		"the nearest group with the most controllers": {mount("/", "v2", "cgroup2 cgroup2 rw"), "0::/user/app/term\n", "2", all(v2("/v2/user"))},
		"a mount of part of the hierarchy":            {mount("/docker/1", "v2", "cgroup2 cgroup2 rw"), "0::/docker/1\n", "2", all(v2("/v2"))},
		"a group that the mount does not show":        {mount("/docker/1", "v2", "cgroup2 cgroup2 rw"), "0::/docker/2\n", "", nil},
		"a group outside the namespace":               {mount("/", "v2", "cgroup2 cgroup2 rw"), "0::/../user\n", "", nil},
		"nothing mounted":                             {mount("/", "v2", "ext4 /dev/vda rw"), "0::/\n", "", nil},
		"hybrid": {
			mount("/", "bare", "cgroup2 cgroup2 rw") + mount("/", "cpu", "cgroup cgroup rw,cpu,cpuacct") + mount("/", "memory", "cgroup cgroup rw,memory"),
			"2:memory:/job\n1:cpu,cpuacct:/\n0::/\n", "1",
			map[Controller]place{Memory: v1("/memory/job"), CPU: v1("/cpu"), Accounting: v1("/cpu"), Freezer: v2("/bare")},
		},
	} {
		if got := parseLayout(c.mountinfo, c.membership); !maps.Equal(got.parents, c.want) || got.Version() != c.version {
			t.Errorf("%s: got version %q, %v", name, got.Version(), got.parents)
		}
	}
}

func TestSwapFollowsDockersRules(t *testing.T) {
	for _, c := range []struct {
		swap   int64
		v1, v2 string
	}{{0, "200", "100"}, {100, "100", "0"}, {150, "150", "50"}, {-1, "untouched", "untouched"}} {
		for isV2, want := range map[bool]string{false: c.v1, true: c.v2} {
			p := place{t.TempDir(), isV2}
			plant(t, p.dir, map[string]string{p.memoryFile(): "", p.swapFile(): "untouched"})
			group := Group{places: map[Controller]place{Memory: p}}
			if gaps := group.Limit(engine.Limits{Memory: 100, MemorySwap: c.swap}, true); len(gaps) > 0 || p.local().read(p.swapFile()) != want {
				t.Errorf("swap %d, v2 %v: wrote %q, gaps %v", c.swap, isV2, p.local().read(p.swapFile()), gaps)
			}
		}
	}
}

func TestWhatCannotBeSetIsAGap(t *testing.T) {
	p := place{t.TempDir(), true}
	plant(t, p.dir, map[string]string{"memory.max": ""})
	group := Group{places: map[Controller]place{Memory: p}}
	for hasSwap, want := range map[bool]string{true: "no-swap cpus pids-limit", false: "cpus pids-limit"} {
		var got []string
		for _, gap := range group.Limit(engine.Limits{Memory: 100, MemorySwap: 100, CPUs: 1, Pids: 9}, hasSwap) {
			got = append(got, gap.Setting)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("with swap %v the gaps are %q", hasSwap, got)
		}
	}
}

func TestARefusedResizeKeepsTheCapOnSwap(t *testing.T) {
	for _, isV2 := range []bool{false, true} {
		p := place{t.TempDir(), isV2}
		// With no file for it, the cap on memory is refused.
		plant(t, p.dir, map[string]string{p.swapFile(): "100\n"})
		group := Group{places: map[Controller]place{Memory: p}}
		if err := group.Resize(engine.Limits{Memory: 50}, true); err == nil || p.local().read(p.swapFile()) != "100" {
			t.Errorf("v2 %v: got %v, and the cap on swap is %q", isV2, err, p.local().read(p.swapFile()))
		}
	}
}

func TestUsageOfReadsEitherVersionFromElsewhere(t *testing.T) {
	for membership, files := range map[string]map[string]string{
		"4:memory:/docker/a\n2:cpu,cpuacct:/docker/a\n1:pids:/docker/a\n0::/\n": {
			"/c/pids/docker/a/pids.current": "7\n", "/c/memory/docker/a/memory.oom_control": "oom_kill 1\n", "/c/cpu/docker/a/cpu.stat": "nr_throttled 2\n",
		},
		"0::/system.slice/docker-a.scope\n": {
			"/c/system.slice/docker-a.scope/pids.current":  "7\n",
			"/c/system.slice/docker-a.scope/memory.events": "oom_kill 1\n",
			"/c/system.slice/docker-a.scope/cpu.stat":      "nr_throttled 2\n",
		},
	} {
		got := UsageOf(membership, "/c", func(path string) []byte { return []byte(files[path]) })
		if want := (engine.Usage{Pids: 7, OOMKills: 1, Throttled: 2}); got != want {
			t.Errorf("%q: got %+v", membership, got)
		}
	}
}
