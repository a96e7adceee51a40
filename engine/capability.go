package engine

import (
	"slices"
	"strings"
)

// capabilityNames is in the kernel's order, so an index is a capability's number.
var capabilityNames = strings.Fields(`
	CHOWN DAC_OVERRIDE DAC_READ_SEARCH FOWNER FSETID KILL SETGID SETUID SETPCAP
	LINUX_IMMUTABLE NET_BIND_SERVICE NET_BROADCAST NET_ADMIN NET_RAW IPC_LOCK IPC_OWNER
	SYS_MODULE SYS_RAWIO SYS_CHROOT SYS_PTRACE SYS_PACCT SYS_ADMIN SYS_BOOT SYS_NICE
	SYS_RESOURCE SYS_TIME SYS_TTY_CONFIG MKNOD LEASE AUDIT_WRITE AUDIT_CONTROL SETFCAP
	MAC_OVERRIDE MAC_ADMIN SYSLOG WAKE_ALARM BLOCK_SUSPEND AUDIT_READ PERFMON BPF CHECKPOINT_RESTORE`)

var defaultCapabilities = strings.Fields(`
	CHOWN DAC_OVERRIDE FOWNER FSETID KILL SETGID SETUID SETPCAP
	NET_BIND_SERVICE NET_RAW SYS_CHROOT MKNOD AUDIT_WRITE SETFCAP`)

// AllCapabilities returns every Linux capability. An index is its number.
func AllCapabilities() []string { return slices.Clone(capabilityNames) }

// DefaultCapabilities returns those that Docker gives a container.
func DefaultCapabilities() []string { return slices.Clone(defaultCapabilities) }

// Capabilities returns the sandbox's bounding set, by Docker's rules.
func (s Spec) Capabilities() []string {
	addAll, dropAll := slices.Contains(s.CapAdd, "ALL"), slices.Contains(s.CapDrop, "ALL")
	return slices.DeleteFunc(AllCapabilities(), func(name string) bool {
		switch {
		case s.HostAccess.Privileged:
			return false
		case addAll:
			return slices.Contains(s.CapDrop, name)
		case slices.Contains(s.CapAdd, name):
			return false
		}
		return dropAll || slices.Contains(s.CapDrop, name) || !slices.Contains(defaultCapabilities, name)
	})
}

// NeedsHostAccess reports whether the Spec hands over part of the host:
// privileged mode, a host namespace, a device, or a capability beyond Docker's default.
// A start-up may have NET_ADMIN, which reaches only the sandbox's own network.
func (s Spec) NeedsHostAccess() bool {
	beyondDefault := func(name string) bool {
		return !slices.Contains(defaultCapabilities, name) && (name != "NET_ADMIN" || s.Startup == nil)
	}
	return s.HostAccess.Any() || s.Network.Mode == NetworkHost || slices.ContainsFunc(s.Capabilities(), beyondDefault)
}
