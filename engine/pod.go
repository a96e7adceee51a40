package engine

import "context"

// Kubernetes is the id of the one provider that applies a [Pod].
const Kubernetes = "kubernetes"

// Pod holds the settings of a manifest that only a cluster can apply.
type Pod struct {
	// OnCluster is true when the manifest was read for provider kubernetes. Its
	// gaps then leave out what no other provider can measure.
	OnCluster bool
	// NoSeccomp names no seccomp profile, which leaves the choice to the node.
	NoSeccomp    bool
	RuntimeClass string
	DiskLimits   []DiskLimit
}

// DiskLimit is a size past which the kubelet evicts a pod.
type DiskLimit struct {
	// Target is a scratch mount, or empty for all that the container writes.
	Target string
	Size   int64
}

// RefusedError reports a sandbox that the platform's own rules did not admit as
// it was asked for. The cells that need it are not-measured.
type RefusedError struct{ Reason string }

func (e *RefusedError) Error() string { return e.Reason }

// DecoyHolder is a Sandbox that cannot mount the range's disk, and so was
// given a copy of its decoy host.
type DecoyHolder interface {
	// Decoys returns the disk that holds the copy, under the same last name.
	Decoys() Disk
}

// EarlySender is a Sandbox that tried to reach the outside from its first
// moment, before the probe was there.
type EarlySender interface {
	// SentAtStart returns how many connections arrived.
	SentAtStart(ctx context.Context) int
}

// Noter is a Sandbox with something to say in a report that is no gap.
type Noter interface {
	Notes() []string
}
