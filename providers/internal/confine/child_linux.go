package confine

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"

	"golang.org/x/sys/unix"
)

const planFD, firstCgroupFD = 3, 4

func init() {
	if len(os.Args) == 2 && os.Args[1] == ArgChild {
		fmt.Fprintln(os.Stderr, becomeSandbox())
		os.Exit(1)
	}
}

// becomeSandbox returns only if it fails. Credentials, filters and cgroups are
// set on this thread alone, which is the one that executing a program keeps.
func becomeSandbox() error {
	runtime.LockOSThread()
	// Anywhere else, what follows would rearrange the mounts of the host.
	if os.Getpid() != 1 {
		return errors.New(ArgChild + " is not a command")
	}
	var plan Plan
	pipe := os.NewFile(planFD, "plan")
	if err := errors.Join(json.NewDecoder(pipe).Decode(&plan), pipe.Close()); err != nil {
		return fmt.Errorf("reading the plan: %w", err)
	}
	for _, step := range []struct {
		doing string
		do    func(Plan) error
	}{
		{"building the root", enterRoot},
		{"setting up the network", setUpNetwork},
		{"hiding descriptors", closeOnExec},
		{"entering the cgroups", enterCgroups},
		{"hiding the host's sockets", hideAbstractSockets},
		{"loading the seccomp filter", loadFilter},
		{"dropping privilege", dropPrivilege},
	} {
		if err := step.do(plan); err != nil {
			return fmt.Errorf("%s: %w", step.doing, err)
		}
	}
	return fmt.Errorf("running %s: %w", plan.Args[0], unix.Exec(plan.Args[0], plan.Args, plan.Env))
}

func setUpNetwork(plan Plan) error {
	if err := unix.Sethostname([]byte(plan.Hostname)); err != nil || !plan.OwnNetwork {
		return err
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}

// closeOnExec covers whatever the lab itself was left open by its parent.
func closeOnExec(Plan) error {
	entries, err := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > unix.Stderr {
			unix.CloseOnExec(fd)
		}
	}
	return err
}

func enterCgroups(plan Plan) error {
	for i := range plan.CgroupFiles {
		if _, err := unix.Write(firstCgroupFD+i, []byte("0")); err != nil {
			return err
		}
	}
	return unix.Unshare(unix.CLONE_NEWCGROUP)
}
