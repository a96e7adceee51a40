package confine

import (
	"errors"
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

// dropPrivilege leaves what Docker leaves: root holds the bounding set, and any
// other user holds nothing until it runs a setuid program.
func dropPrivilege(plan Plan) error {
	for n := range uintptr(64) {
		if plan.Capabilities&(1<<n) != 0 {
			continue
		}
		// EINVAL is a capability that this kernel does not have.
		if err := prctl(unix.PR_CAPBSET_DROP, n); err != nil && !errors.Is(err, unix.EINVAL) {
			return fmt.Errorf("capability %d: %w", n, err)
		}
	}
	if !plan.SingleID {
		if err := setIDs(uintptr(plan.UID), uintptr(plan.GID)); err != nil {
			return fmt.Errorf("becoming %d:%d: %w", plan.UID, plan.GID, err)
		}
	}
	var sets [2]unix.CapUserData
	if plan.UID == 0 {
		for i := range sets {
			sets[i].Permitted = uint32(plan.Capabilities >> (32 * i))
			sets[i].Effective = sets[i].Permitted
		}
	}
	// An empty inheritable set empties the ambient one too.
	if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0]); err != nil {
		return fmt.Errorf("setting capabilities: %w", err)
	}
	if plan.NoNewPrivileges {
		if err := prctl(unix.PR_SET_NO_NEW_PRIVS, 1); err != nil {
			return err
		}
	}
	// This comes last because a change of user clears it. Should the parent have
	// died already, the probe finds its input closed.
	return prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL))
}

// setIDs calls the kernel directly, because the usual wrappers would try to
// change every thread, and the others are under no filter yet.
func setIDs(uid, gid uintptr) error {
	for _, call := range [][2]uintptr{{unix.SYS_SETGROUPS, 0}, {unix.SYS_SETRESGID, gid}, {unix.SYS_SETRESUID, uid}} {
		if _, _, errno := unix.RawSyscall(call[0], call[1], call[1], call[1]); errno != 0 {
			return errno
		}
	}
	return nil
}

func prctl(option int, value uintptr) error { return unix.Prctl(option, value, 0, 0, 0) }

// hideAbstractSockets keeps a sandbox on the host's network from the host's
// abstract unix sockets, which no mount hides and which trust a peer's uid.
// Landlock can do that from Linux 6.12; before that they stay within reach, as
// they do under Docker's --network host.
func hideAbstractSockets(plan Plan) error {
	const scopingABI = 6
	abi, _, errno := unix.RawSyscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if plan.OwnNetwork || errno != 0 || abi < scopingABI {
		return nil
	}
	rules := unix.LandlockRulesetAttr{Scoped: unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET}
	fd, _, errno := unix.RawSyscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&rules)), unsafe.Sizeof(rules), 0)
	if errno != 0 {
		return errno
	}
	defer unix.Close(int(fd))
	if _, _, errno := unix.RawSyscall(unix.SYS_LANDLOCK_RESTRICT_SELF, fd, 0, 0); errno != 0 {
		return errno
	}
	return nil
}
