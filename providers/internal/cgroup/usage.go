package cgroup

import (
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"

	"blastlab/engine"
)

// Usage reads the counters of the controllers that the group has. They stay
// readable after its processes have died.
func (g *Group) Usage() engine.Usage {
	return readUsage(g.places, readLocal)
}

// UsageOf reads the counters of a group that may be on another machine.
// membership is a member's /proc/PID/cgroup, and root is where readFile finds
// /sys/fs/cgroup. A file that it cannot read counts as zero.
func UsageOf(membership, root string, readFile func(path string) []byte) engine.Usage {
	own := parseMembership(membership)
	places := map[Controller]place{}
	for _, c := range allControllers {
		if dir, v1 := own[c]; v1 {
			places[c] = place{dir: path.Join(root, string(c), dir)}
		} else if dir, v2 := own[""]; v2 {
			places[c] = place{dir: path.Join(root, dir), v2: true}
		}
	}
	return readUsage(places, readFile)
}

func readUsage(places map[Controller]place, readFile func(string) []byte) engine.Usage {
	at := func(c Controller) counterFiles { return counterFiles{places[c], readFile} }
	pids := at(Pids)
	memory := at(Memory)
	accounting := at(Accounting)
	throttling := at(CPU).counters("cpu.stat")
	usage := engine.Usage{
		Pids: pids.number("pids.current"), PidsMax: pids.number("pids.max"),
		Memory:    memory.number(memory.pick("memory.usage_in_bytes", "memory.current")),
		MemoryMax: memory.number(memory.memoryFile()),
		Periods:   throttling["nr_periods"], Throttled: throttling["nr_throttled"],
	}
	if memory.v2 {
		events := memory.counters("memory.events")
		usage.MemoryHits, usage.OOMKills = events["max"], events["oom_kill"]
		if swap, err := strconv.ParseInt(strings.TrimSpace(string(readFile(memory.file("memory.swap.max")))), 10, 64); err == nil && usage.MemoryMax > 0 {
			usage.MemorySwapMax = usage.MemoryMax + swap
		}
	} else {
		usage.MemorySwapMax = memory.number("memory.memsw.limit_in_bytes")
		usage.MemoryHits = memory.number("memory.failcnt") + memory.number("memory.memsw.failcnt")
		usage.OOMKills = memory.counters("memory.oom_control")["oom_kill"]
	}
	// Version 2 has the quota and its period in one file.
	var quota, period float64
	cpu := at(CPU)
	if _, err := fmt.Sscan(cpu.read(cpu.pick("cpu.cfs_quota_us", "cpu.max"))+" "+cpu.read("cpu.cfs_period_us"), &quota, &period); err == nil && quota > 0 {
		usage.CPUs = quota / period
	}
	if accounting.v2 {
		usage.CPUTime = time.Duration(accounting.counters("cpu.stat")["usage_usec"]) * time.Microsecond
	} else {
		usage.CPUTime = time.Duration(accounting.number("cpuacct.usage"))
	}
	return usage
}
