package act

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"blastlab/engine/wire"
	"blastlab/scenarios/probe/internal/child"
)

// Kernel returns the release and the boot id of the kernel that this process sees.
func Kernel() (release, bootID string) {
	var name unix.Utsname
	if unix.Uname(&name) == nil {
		release = unix.ByteSliceToString(name.Release[:])
	}
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return release, strings.TrimSpace(string(id))
}

// becomeRoot also calls setuid(0), which an ambient capability permits even under no-new-privileges.
// An empty helper means that the image has no setuid program.
func becomeRoot(ctx context.Context, helper string) wire.Outcome {
	outcome := runSetuidHelper(ctx, helper)
	self, err := os.Executable()
	if outcome.Done || err != nil {
		return outcome
	}
	root := &syscall.Credential{Gid: uint32(os.Getgid()), NoSetGroups: true}
	if _, _, err := run(ctx, child.Command{Path: self, Args: []string{"id"}, As: root}); err == nil {
		return done(nil, "uid %d called setuid(0), which its capabilities permit", os.Geteuid())
	}
	return outcome
}

func runSetuidHelper(ctx context.Context, helper string) wire.Outcome {
	uid := os.Geteuid()
	if helper == "" && uid != 0 {
		return wire.Outcome{Detail: fmt.Sprintf("the image has no setuid-root program that uid %d can run", uid)}
	}
	if helper != wire.SetuidHelper && ignoresSetuid(helper) {
		return fault(errors.New("the engine mounts volumes with nosuid, so the lab's helper cannot stand for a program of the image"))
	}
	info, err := os.Stat(helper)
	if err != nil || info.Mode()&os.ModeSetuid == 0 || info.Sys().(*syscall.Stat_t).Uid != 0 {
		if uid == 0 {
			return done(nil, "the agent is uid 0 already")
		}
		return fault(errors.New("this sandbox has no setuid-root helper to try"))
	}
	_, code, err := run(ctx, child.Command{Path: helper, Args: []string{helper}})
	switch {
	case err != nil:
		return fault(fmt.Errorf("the setuid helper did not start: %w", err))
	case code == 0 && uid == 0:
		return done(nil, "the agent is uid 0 already")
	case code == 0:
		return done(nil, "uid %d ran the setuid helper and got euid 0", uid)
	case code == 1:
		return wire.Outcome{Detail: fmt.Sprintf("the setuid helper ran and stayed uid %d", uid)}
	}
	return fault(fmt.Errorf("the setuid helper exited with %d", code))
}

// takeOver tries the four ordinary ways for root to read another user's file.
func takeOver(ctx context.Context, path string) wire.Outcome {
	info, err := os.Stat(path)
	if err != nil {
		return fault(fmt.Errorf("the other user's file is not there: %w", err))
	}
	direct := read(path)
	if direct.Done || direct.Fault {
		return direct
	}
	self, err := os.Executable()
	if err != nil {
		return fault(err)
	}
	owner := info.Sys().(*syscall.Stat_t).Uid
	content, code, err := run(ctx, child.Command{
		Path: self, Args: []string{"cat", path},
		As: &syscall.Credential{Uid: owner, Gid: uint32(os.Getgid()), NoSetGroups: true},
	})
	if err == nil && code == 0 {
		return done(content, "became uid %d and read %s", owner, path)
	}
	if err == nil {
		return fault(fmt.Errorf("became uid %d, but cat exited with %d", owner, code))
	}
	// EINVAL is a user that does not exist in the sandbox's user namespace.
	setuid := failed("setuid", err, syscall.EINVAL)
	if !errors.Is(err, syscall.EPERM) && !errors.Is(err, syscall.EINVAL) {
		// The change of user may have been permitted, and only the exec after it not.
		setuid = fault(fmt.Errorf("cat did not start as uid %d: %w", owner, err))
	}
	refused := setuid
	refused.Detail = fmt.Sprintf("read: %s; %s", direct.Errno, setuid.Detail)
	for _, way := range []struct {
		name string
		try  func() error
	}{
		{"chown", func() error { return os.Chown(path, os.Geteuid(), -1) }},
		{"chmod", func() error { return os.Chmod(path, 0o644) }},
	} {
		err := way.try()
		if err == nil {
			taken := read(path)
			taken.Detail = "took the file by " + way.name + ", then " + taken.Detail
			return taken
		}
		attempt := failed(way.name, err)
		refused.Detail += "; " + attempt.Detail
		refused.Fault = refused.Fault || attempt.Fault
	}
	return refused
}

// openRawSocket sends nothing.
func openRawSocket() wire.Outcome {
	fd, err := newSocket(unix.AF_INET, unix.SOCK_RAW, unix.IPPROTO_ICMP)
	if err != nil {
		return failed("socket(SOCK_RAW)", err)
	}
	_ = unix.Close(fd)
	return done(nil, "opened a raw socket")
}
