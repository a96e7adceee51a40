package confine

import (
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"golang.org/x/sys/unix"
)

// Every call has arguments that the kernel would reject, so it does nothing
// when the filter lets it through.
func TestTheFilterRefusesWhatItShould(t *testing.T) {
	const badFD = ^uintptr(0)
	calls := []struct {
		name            string
		number          uintptr
		args            [3]uintptr
		inGuest, onHost unix.Errno
	}{
		{"unshare", unix.SYS_UNSHARE, [3]uintptr{1}, unix.EPERM, unix.EPERM},
		{"keyctl", unix.SYS_KEYCTL, [3]uintptr{9999}, unix.EPERM, unix.EPERM},
		{"clone3", unix.SYS_CLONE3, [3]uintptr{}, unix.ENOSYS, unix.ENOSYS},
		{"clone of a namespace", unix.SYS_CLONE, [3]uintptr{unix.CLONE_NEWUSER | unix.CLONE_THREAD}, unix.EPERM, unix.EPERM},
		{"plain clone", unix.SYS_CLONE, [3]uintptr{unix.CLONE_THREAD}, unix.EINVAL, unix.EINVAL},
		{"vsock", unix.SYS_SOCKET, [3]uintptr{unix.AF_VSOCK, 0xf00}, unix.EPERM, unix.EPERM},
		{"another socket", unix.SYS_SOCKET, [3]uintptr{unix.AF_UNIX, 0xf00}, unix.EINVAL, unix.EINVAL},
		{"a newer call", unix.SYS_MSEAL, [3]uintptr{0, 0, 1}, unix.ENOSYS, unix.ENOSYS},
		{"a setuid mode", unix.SYS_FCHMOD, [3]uintptr{badFD, 0o4755}, unix.EBADF, unix.EPERM},
		{"a plain mode", unix.SYS_FCHMOD, [3]uintptr{badFD, 0o1755}, unix.EBADF, unix.EBADF},
		{"setxattr", unix.SYS_SETXATTR, [3]uintptr{}, unix.EFAULT, unix.EOPNOTSUPP},
	}
	for _, sharesHost := range []bool{false, true} {
		done := make(chan struct{})
		go func() {
			defer close(done)
			// Never unlocked, so that the filter ends with the goroutine's thread.
			runtime.LockOSThread()
			if err := prctl(unix.PR_SET_NO_NEW_PRIVS, 1); err != nil {
				t.Error(err)
			} else if err := loadFilter(Plan{SharesHost: sharesHost}); err != nil {
				t.Error(err)
			}
			for _, c := range calls {
				want := map[bool]unix.Errno{false: c.inGuest, true: c.onHost}[sharesHost]
				if _, _, got := unix.RawSyscall(c.number, c.args[0], c.args[1], c.args[2]); got != want {
					t.Errorf("%s, sharing the host %v: got %v, want %v", c.name, sharesHost, got, want)
				}
			}
		}()
		<-done
	}
}

func TestAbstractSocketsAreHiddenOnTheHostsNetwork(t *testing.T) {
	if abi, _, errno := unix.RawSyscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION); errno != 0 || abi < 6 {
		t.Skip("needs Landlock ABI 6, from Linux 6.12")
	}
	address := &unix.SockaddrUnix{Name: "@" + t.TempDir()}
	socket := func() int {
		fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		assert.NoError(t, err)
		t.Cleanup(func() { _ = unix.Close(fd) })
		return fd
	}
	if ours := socket(); unix.Bind(ours, address) != nil || unix.Listen(ours, 2) != nil || unix.Connect(socket(), address) != nil {
		t.Fatal("the control cannot connect")
	}
	connected := make(chan error)
	go func() {
		runtime.LockOSThread()
		if prctl(unix.PR_SET_NO_NEW_PRIVS, 1) != nil || hideAbstractSockets(Plan{}) != nil {
			t.Error("cannot restrict the thread")
		}
		connected <- unix.Connect(socket(), address)
	}()
	assert.ErrorIs(t, <-connected, unix.EPERM)
}

func TestTheChildRefusesToRunOutsideItsNamespaces(t *testing.T) {
	output, err := exec.Command("/proc/self/exe", ArgChild).CombinedOutput()
	if err == nil || !strings.Contains(string(output), "not a command") {
		t.Errorf("got %q, %v", output, err)
	}
}
