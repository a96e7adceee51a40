package cloudtest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

const roleJail = "cloudtest-jail"

// jailed returns a command that runs args under root. The test binary runs again
// as the first process of the new namespaces, so that killing it ends them.
func jailed(root string, args []string) *exec.Cmd {
	return &exec.Cmd{
		Path: "/proc/self/exe",
		Args: append([]string{roleJail, root}, args...),
		Env:  []string{"PATH=/usr/bin"},
		SysProcAttr: &syscall.SysProcAttr{
			Cloneflags:   unix.CLONE_NEWPID | unix.CLONE_NEWNET,
			Unshareflags: unix.CLONE_NEWNS,
		},
	}
}

func init() {
	if os.Args[0] != roleJail {
		return
	}
	code, err := runJail(os.Args[1], os.Args[2:])
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 127
	}
	syscall.Exit(code)
}

func runJail(root string, args []string) (int, error) {
	err := errors.Join(raiseLoopback(), unix.Mount("proc", filepath.Join(root, "proc"), "proc", 0, ""))
	for _, device := range []string{"/dev/null", "/dev/zero", "/dev/urandom"} {
		inside := filepath.Join(root, device)
		err = errors.Join(err, os.WriteFile(inside, nil, 0o666), unix.Mount(device, inside, "", unix.MS_BIND, ""))
	}
	if err = errors.Join(err, unix.Chroot(root), unix.Chdir("/")); err != nil {
		return 0, err
	}
	child, err := syscall.ForkExec(args[0], args, &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{0, 1, 2}})
	for err == nil || errors.Is(err, unix.EINTR) {
		var status unix.WaitStatus
		var pid int
		if pid, err = unix.Wait4(-1, &status, 0, nil); pid == child {
			return status.ExitStatus(), nil
		}
	}
	return 0, fmt.Errorf("%s: %w", args[0], err)
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
