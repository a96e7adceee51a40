package agent

import "golang.org/x/sys/unix"

// shieldFromChildren keeps a command of the same user from reaching the
// channel through /proc or ptrace.
func shieldFromChildren() { _ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) }

// allowUnassigned lets a socket bind an address that a bridge does not have yet.
func allowUnassigned(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.SOL_IP, unix.IP_FREEBIND, 1) }
