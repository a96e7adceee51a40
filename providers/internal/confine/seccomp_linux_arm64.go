package confine

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_AARCH64

// This architecture has none of the older calls.
var (
	legacyForbidden     []uint32
	legacyModeArguments []argument
)
