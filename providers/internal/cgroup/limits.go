package cgroup

import (
	"errors"
	"fmt"
	"math"
	"strconv"

	"blastlab/engine"
)

// period is the CPU quota's period in microseconds, the same as Docker's.
const period = 100_000

// Limit sets the caps, and returns a gap for each that it could not set.
// hasSwap says whether the machine has swap space, without which a cap on swap
// holds by itself.
func (g *Group) Limit(limits engine.Limits, hasSwap bool) []engine.Gap {
	var gaps []engine.Gap
	check := func(flagID string, err error) bool {
		if err != nil {
			gaps = append(gaps, engine.Unapplied(flagID, err.Error()))
		}
		return err == nil
	}
	if limits.Memory > 0 {
		p := g.places[Memory]
		if check("memory", p.write(p.memoryFile(), itoa(limits.Memory))) && hasSwap {
			flagID := "memory"
			if limits.MemorySwap == limits.Memory {
				flagID = "no-swap"
			}
			check(flagID, p.limitSwap(limits))
		}
	}
	if limits.CPUs > 0 {
		check("cpus", g.places[CPU].limitCPU(limits.CPUs))
	}
	if limits.Pids > 0 {
		check("pids-limit", g.places[Pids].write("pids.max", itoa(limits.Pids)))
	}
	return gaps
}

// Resize replaces the caps on memory, swap and CPU. A zero lifts one. If the
// cap on memory is refused, the old one on swap stays too.
func (g *Group) Resize(limits engine.Limits, hasSwap bool) error {
	var errs []error
	memory, cpu := g.places[Memory], g.places[CPU]
	// Version 1 refuses a cap on memory that is above the old one on memory and swap.
	swapCap := memory.local().read(memory.swapFile())
	if swapCap != "" {
		errs = append(errs, memory.lift(memory.swapFile()))
	}
	if limits.Memory == 0 && g.Has(Memory) {
		errs = append(errs, memory.lift(memory.memoryFile()))
	}
	if limits.CPUs == 0 && g.Has(CPU) {
		errs = append(errs, cpu.lift(cpu.pick("cpu.cfs_quota_us", "cpu.max")))
	}
	limits.Pids = 0
	for _, gap := range g.Limit(limits, hasSwap) {
		errs = append(errs, fmt.Errorf("cannot change %s: %s", gap.Setting, gap.Reason))
		if gap.Setting != "cpus" && swapCap != "" {
			errs = append(errs, memory.write(memory.swapFile(), swapCap))
		}
	}
	return errors.Join(errs...)
}

func (p place) lift(name string) error { return p.write(name, p.pick("-1", "max")) }
func (p place) memoryFile() string     { return p.pick("memory.limit_in_bytes", "memory.max") }
func (p place) swapFile() string       { return p.pick("memory.memsw.limit_in_bytes", "memory.swap.max") }

func (p place) limitSwap(limits engine.Limits) error {
	total := limits.MemorySwap
	switch {
	case total < 0:
		return nil
	case total == 0:
		total = 2 * limits.Memory
	}
	name := p.swapFile()
	if !p.has(name) {
		return errors.New("the kernel does not account for swap; boot it with swapaccount=1")
	}
	return p.write(name, p.pick(itoa(total), itoa(total-limits.Memory)))
}

func (p place) limitCPU(cpus float64) error {
	quota := itoa(int64(math.Round(cpus * period)))
	if p.v2 {
		return p.write("cpu.max", fmt.Sprintf("%s %d", quota, period))
	}
	if err := p.write("cpu.cfs_period_us", itoa(period)); err != nil {
		return err
	}
	return p.write("cpu.cfs_quota_us", quota)
}

func itoa(n int64) string { return strconv.FormatInt(n, 10) }
