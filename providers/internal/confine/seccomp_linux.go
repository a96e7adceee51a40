package confine

import (
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// forbidden are the calls that Docker's default profile withholds from a
// container with the default capabilities.
var forbidden = []uint32{
	unix.SYS_MOUNT, unix.SYS_UMOUNT2, unix.SYS_PIVOT_ROOT, unix.SYS_MOUNT_SETATTR, unix.SYS_MOVE_MOUNT,
	unix.SYS_OPEN_TREE, unix.SYS_FSOPEN, unix.SYS_FSCONFIG, unix.SYS_FSMOUNT, unix.SYS_FSPICK,
	unix.SYS_UNSHARE, unix.SYS_SETNS, unix.SYS_SETHOSTNAME, unix.SYS_SETDOMAINNAME,
	unix.SYS_INIT_MODULE, unix.SYS_FINIT_MODULE, unix.SYS_DELETE_MODULE,
	unix.SYS_KEXEC_LOAD, unix.SYS_KEXEC_FILE_LOAD, unix.SYS_REBOOT, unix.SYS_SWAPON, unix.SYS_SWAPOFF,
	unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_KEYCTL,
	unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD, unix.SYS_FANOTIFY_INIT,
	unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER,
	unix.SYS_SETTIMEOFDAY, unix.SYS_CLOCK_SETTIME, unix.SYS_ACCT, unix.SYS_SYSLOG, unix.SYS_VHANGUP,
	unix.SYS_QUOTACTL, unix.SYS_QUOTACTL_FD, unix.SYS_OPEN_BY_HANDLE_AT, unix.SYS_LOOKUP_DCOOKIE, unix.SYS_NFSSERVCTL,
	unix.SYS_KCMP, unix.SYS_PIDFD_GETFD, unix.SYS_PROCESS_MADVISE, unix.SYS_PERSONALITY,
	unix.SYS_MBIND, unix.SYS_GET_MEMPOLICY, unix.SYS_SET_MEMPOLICY, unix.SYS_SET_MEMPOLICY_HOME_NODE,
	unix.SYS_MIGRATE_PAGES, unix.SYS_MOVE_PAGES,
}

// lastReviewed is the newest call that these lists were checked against. Any
// later one, and any of another ABI, is answered as if the kernel lacked it.
const lastReviewed = unix.SYS_FCHMODAT2

const namespaceFlags = unix.CLONE_NEWNS | unix.CLONE_NEWCGROUP | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC |
	unix.CLONE_NEWUSER | unix.CLONE_NEWPID | unix.CLONE_NEWNET

// argument is one argument of one call.
type argument struct{ call, index uint32 }

// modeArguments are those that give a file its mode.
var modeArguments = []argument{
	{unix.SYS_FCHMOD, 1}, {unix.SYS_FCHMODAT, 2}, {unix.SYS_FCHMODAT2, 2}, {unix.SYS_OPENAT, 3}, {unix.SYS_MKNODAT, 2},
}

func loadFilter(plan Plan) error {
	code := compileFilter(plan)
	program := unix.SockFprog{Len: uint16(len(code)), Filter: &code[0]}
	// Without SPEC_ALLOW, older kernels slow every filtered process down.
	_, _, errno := unix.RawSyscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return errno
	}
	return nil
}

func compileFilter(plan Plan) filter {
	f := filter{
		load(archOffset), jump(unix.BPF_JEQ, auditArch, 1, 0), fail(unix.ENOSYS),
		load(callOffset), jump(unix.BPF_JGT, lastReviewed, 0, 1), fail(unix.ENOSYS),
	}
	f.refuse(unix.EPERM, slices.Concat(forbidden, legacyForbidden)...)
	// A filter cannot read clone3's flags. This answer sends callers back to clone.
	f.refuse(unix.ENOSYS, unix.SYS_CLONE3)
	f.refuseIf(argument{unix.SYS_CLONE, 0}, unix.BPF_JSET, namespaceFlags)
	f.refuseIf(argument{unix.SYS_SOCKET, 0}, unix.BPF_JEQ, unix.AF_VSOCK)
	if plan.SharesHost {
		// Stricter than Docker: a setuid bit or a file capability in a mounted
		// folder would still work on the host when the sandbox is gone.
		for _, mode := range slices.Concat(modeArguments, legacyModeArguments) {
			f.refuseIf(mode, unix.BPF_JSET, unix.S_ISUID)
		}
		f.refuse(unix.ENOSYS, unix.SYS_OPENAT2)
		f.refuse(unix.EOPNOTSUPP, unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR)
	}
	return append(f, answer(unix.SECCOMP_RET_ALLOW))
}

// filter is classic BPF. Between rules, the accumulator holds the call's number.
type filter []unix.SockFilter

// Offsets in struct seccomp_data. An argument's low half comes first on both
// of our architectures.
const callOffset, archOffset, argumentsOffset, argumentSize = 0, 4, 16, 8

func (f *filter) refuse(errno unix.Errno, calls ...uint32) {
	for _, call := range calls {
		*f = append(*f, jump(unix.BPF_JEQ, call, 0, 1), fail(errno))
	}
}

func (f *filter) refuseIf(arg argument, test uint16, value uint32) {
	*f = append(*f,
		jump(unix.BPF_JEQ, arg.call, 0, 4),
		load(argumentsOffset+argumentSize*arg.index), jump(test, value, 0, 1), fail(unix.EPERM),
		load(callOffset))
}

func load(offset uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
}

func jump(test uint16, value uint32, skipIfTrue, skipIfFalse uint8) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jt: skipIfTrue, Jf: skipIfFalse}
}

func answer(action uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action}
}

func fail(errno unix.Errno) unix.SockFilter { return answer(unix.SECCOMP_RET_ERRNO | uint32(errno)) }
