// Package confine turns a process in new Linux namespaces into a sandbox. It
// serves both the native provider and the guest of a virtual machine.
//
//	parent                               child (this executable, PID 1 of its namespace)
//	launch.Prepare, and start it   ->    waits in this package's init
//	maps user ids, if there are any
//	Send                           ->    builds a root and pivots into it
//	                                     enters its cgroups, drops privilege
//	                                     executes the probe
//
// A child that fails says why on its standard error, and exits. Importing the
// package is all it takes to be that child. It is on the path of every start,
// so it imports little.
package confine

import "io/fs"

// ArgChild makes this executable the child. After its standard streams it
// inherits a pipe that brings the Plan as JSON, and then the open cgroup files.
const ArgChild = "__confine"

// Plan is a sandbox with every decision made.
type Plan struct {
	Hostname string
	// Files fill the root, which is a tmpfs of the sandbox's own. A folder comes
	// before what it holds.
	Files []File
	// Mounts are made in order, after /proc, /sys and /dev.
	Mounts       []Mount
	ReadOnlyRoot bool
	// OwnNetwork gives the sandbox a network namespace with loopback alone.
	OwnNetwork bool
	// SharesHost is true when the kernel and the mounted folders are the user's
	// real ones. The sandbox then gets a user namespace, and stricter filters.
	SharesHost bool

	UID, GID int
	// SingleID is true when no ids but those two exist in the user namespace.
	SingleID bool
	// Capabilities is the bounding set, one bit for each.
	Capabilities    uint64
	NoNewPrivileges bool

	Args, Env []string
	Dir       string

	// CgroupFiles counts the cgroup files that the child inherits.
	CgroupFiles int
}

// File is a file, folder or symbolic link of the root.
type File struct {
	Path string
	Mode fs.FileMode
	// Owner is the uid, and the gid as well.
	Owner int    `json:",omitempty"`
	Link  string `json:",omitempty"`
	Data  []byte `json:",omitempty"`
}

// Mount is a file or folder of the parent's, or a tmpfs when Source is empty.
type Mount struct {
	Source, Target string
	ReadOnly       bool
	// Size, Exec and Mode describe a tmpfs. A zero Size means the kernel's default.
	Size int64
	Exec bool
	Mode fs.FileMode
}
