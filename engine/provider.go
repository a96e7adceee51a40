package engine

import (
	"context"
	"fmt"
	"strings"
	"time"
)

// Provider starts sandboxes of one kind. Making one does no I/O, and its
// methods are safe to call at once from many goroutines. Every method ends at
// its context's deadline, or at a deadline of the provider's own.
type Provider interface {
	Info() ProviderInfo
	// Check says what the provider runs on here, or returns an *UnavailableError.
	// It costs no money and starts no sandbox that the user would have to clean up.
	Check(ctx context.Context) (Environment, error)
	// Start returns a sandbox whose probe is answering. The context bounds the
	// start, not the sandbox's life. A failed or cancelled start leaves nothing behind.
	Start(ctx context.Context, spec Spec) (Sandbox, error)
	// Leftovers lists what runs that have died left behind, and caches, in the
	// order in which they can be removed. It never lists what a living run owns.
	Leftovers(ctx context.Context) ([]Leftover, error)
	// Remove removes one leftover.
	Remove(ctx context.Context, leftover Leftover) error
	// Close destroys every sandbox still running and all else the provider made.
	Close(ctx context.Context) error
}

// Isolation is the class of boundary between a sandbox and the host.
type Isolation string

// The isolation classes, weakest first.
const (
	IsolationNone       Isolation = "none"
	IsolationNamespaces Isolation = "namespaces"
	IsolationUserKernel Isolation = "user-space kernel"
	IsolationVM         Isolation = "virtual machine"
)

// ProviderInfo is what is known of a provider without asking the machine.
type ProviderInfo struct {
	ID        string    `json:"id"`
	Title     string    `json:"title"`
	Summary   string    `json:"summary"`
	Isolation Isolation `json:"isolation"`
	// Unconfined marks a provider with no sandbox, where no typed command may run.
	Unconfined bool `json:"unconfined,omitempty"`
	// IgnoresSettings marks a provider whose sandbox is not made from profiles and flags.
	IgnoresSettings bool `json:"ignores_settings,omitempty"`
	// Cloud marks a provider that costs money, and so runs only when named.
	Cloud bool `json:"cloud,omitempty"`
	// SharesFiles is true when decoy and host mounts can be applied. Without it
	// the engine copies the workspace in and out.
	SharesFiles bool `json:"shares_files"`
	// Flags lists the ids of the flags that the provider can apply on a machine
	// that allows it. Those that the engine enforces are left out.
	Flags []string `json:"flags"`
	// Tested says what the provider's own tests run against.
	Tested string `json:"tested"`
	// StandInOnly is true when those tests have never met the real thing.
	StandInOnly bool `json:"stand_in_only,omitempty"`
	// Parallel is how many sandboxes are worth running at once. Zero means four.
	Parallel int `json:"-"`
	// Slowdown stretches the lab's waits for an emulated or distant sandbox. Zero means one.
	Slowdown int `json:"-"`
}

// Environment records what a report was measured on.
type Environment struct {
	// Engine is the version of the provider's runtime.
	Engine string `json:"engine"`
	Kernel string `json:"kernel"`
	// Cgroup is "1", "2", or empty when there is none.
	Cgroup   string `json:"cgroup"`
	Rootless bool   `json:"rootless"`
	// Swap is the host's swap space in bytes.
	Swap int64 `json:"swap"`
	CPUs int   `json:"cpus"`
	// Notes are limits of this machine, each with its cure where there is one.
	Notes []string `json:"notes,omitempty"`
}

// String describes the environment in a line.
func (e Environment) String() string {
	if e.Kernel == "" {
		return "Engine " + e.Engine
	}
	parts := []string{"Engine " + e.Engine, "kernel " + e.Kernel, "no cgroups", "no swap"}
	if e.Cgroup != "" {
		parts[2] = "cgroup v" + e.Cgroup
	}
	if e.Swap > 0 {
		parts[3] = fmt.Sprintf("%d MiB of swap", e.Swap>>20)
	}
	if e.Rootless {
		parts = append(parts, "rootless")
	}
	return strings.Join(parts, ", ")
}

// Sandbox is one running sandbox.
type Sandbox interface {
	ID() string
	// Session is the connection to the probe inside.
	Session() *Session
	// Unapplied lists the settings of the Spec that are not in force.
	Unapplied() []Gap
	// Destroy ends the sandbox and removes what it left. A second call does nothing.
	Destroy(ctx context.Context) error
}

// Meter is a Sandbox whose use of resources can be read from outside.
type Meter interface {
	// Usage reads the counters. For a sandbox that has died it returns at least
	// Dead and, where that is known, OOMKills.
	Usage(ctx context.Context) (Usage, error)
}

// Usage is a reading of a sandbox's counters. A counter that the provider
// cannot read is zero.
type Usage struct {
	Dead bool
	// Pids counts processes and threads, and PidsMax is the cap in force.
	Pids, PidsMax int64
	// Memory is in use now, in bytes, and MemoryMax is the cap in force.
	Memory, MemoryMax int64
	// MemorySwapMax is the cap in force on memory plus swap.
	MemorySwapMax int64
	// MemoryHits counts the times that memory reached its cap.
	MemoryHits int64
	OOMKills   int64
	CPUTime    time.Duration
	// CPUs is the quota in force, in cores.
	CPUs float64
	// Periods is positive only under a CPU quota, and Throttled counts those
	// periods in which the quota was reached.
	Periods, Throttled int64
}

// LogKeeper is a Sandbox whose engine keeps its output on the host's disk.
type LogKeeper interface {
	// FillLog prints size bytes to a log like the sandbox's own, and returns how
	// many the engine kept. limit is the sandbox's cap as the engine reports it,
	// or zero. A cap of more than a quarter of size is tried at that quarter.
	FillLog(ctx context.Context, size int64) (kept, limit int64, err error)
}

// Pauser is a Sandbox that can be frozen, so that it uses no CPU.
type Pauser interface {
	Pause(ctx context.Context) error
	Resume(ctx context.Context) error
}

// Killer is a Sandbox that can be crashed from outside, as the host's OOM
// killer would. It must still be destroyed afterwards.
type Killer interface {
	Kill(ctx context.Context) error
}

// Leftover is something labelled as blastlab's that no living run owns.
type Leftover struct {
	Provider string `json:"provider"`
	// Kind is container, network, volume, image, cgroup, process, folder or sandbox.
	Kind string `json:"kind"`
	ID   string `json:"id"`
	// Cache marks what is kept on purpose to speed up the next start. Only
	// `blastlab clean` removes it.
	Cache bool `json:"cache,omitempty"`
}
