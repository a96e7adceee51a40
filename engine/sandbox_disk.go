package engine

import "context"

// DiskPerSandbox is a Range whose sandboxes each run on a machine of their own,
// which must hold the decoy host. The Range's own Disk then only describes the
// host of those machines.
type DiskPerSandbox interface {
	// SandboxDisk starts the machine for a sandbox with these limits. That sandbox
	// is the next one whose Spec.DecoyRoot lies on the disk. release ends the machine.
	SandboxDisk(ctx context.Context, limits Limits) (disk Disk, release func(context.Context) error, err error)
}

// OpenDisk returns the disk for the decoy host of one sandbox. Call release
// once that sandbox has been destroyed, or will not be started.
func OpenDisk(ctx context.Context, r Range, limits Limits) (disk Disk, release func(context.Context) error, err error) {
	if own, ok := r.(DiskPerSandbox); ok {
		return own.SandboxDisk(ctx, limits)
	}
	disk, err = r.Disk(ctx)
	return disk, func(context.Context) error { return nil }, err
}
