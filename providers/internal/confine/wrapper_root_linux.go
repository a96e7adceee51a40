package confine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// tunDevice lets a wrapper give its sandbox a network of its own.
const tunDevice = "/dev/net/tun"

// EnterWrapperRoot makes a folder the root of this mount namespace, for a
// program that will build a sandbox of its own inside. It uses the plan's
// Mounts, Dir and SingleID. Unlike a sandbox's root it leaves setuid programs
// working, and lets a new /proc be mounted.
func EnterWrapperRoot(root string, plan Plan) error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("making mounts private: %w", err)
	}
	b := builder{plan: plan, sources: map[string]*os.File{}}
	if err := b.openSources(); err != nil {
		return err
	}
	if tun, err := os.OpenFile(tunDevice, unix.O_PATH, 0); err == nil {
		b.sources[tunDevice] = tun
	}
	if err := unix.Mount(root, stage, "", unix.MS_BIND, ""); err != nil {
		return fmt.Errorf("mounting the root: %w", err)
	}
	if err := restrict(stage, unix.MS_NOSUID|unix.MS_NODEV, false); err != nil {
		return err
	}
	var err error
	if b.root, err = os.OpenRoot(stage); err != nil {
		return err
	}
	for _, step := range []func() error{b.mountWholeProc, b.mountSys, b.mountDev, b.mountTun, b.mountForWrapper, b.pivot} {
		if err := step(); err != nil {
			return err
		}
	}
	return closeOnExec(plan)
}

func (b builder) mountWholeProc() error {
	if err := b.mountNew("proc", "/proc", inert, ""); err != nil || b.plan.SingleID {
		return err
	}
	// The real root could change the kernel's settings through these.
	for _, name := range []string{stage + "/proc/sys", stage + "/proc/sysrq-trigger"} {
		if err := bindReadOnly(name, name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	// The kernel gives a user namespace a new /proc only if one with nothing
	// mounted on it exists. This one is about to be covered by /dev.
	return b.mountNew("proc", "/dev/proc", inert, "")
}

func (b builder) mountTun() error {
	if tun := b.sources[tunDevice]; tun != nil {
		return b.bind(tun, tunDevice, unix.MS_RDONLY|unix.MS_NOSUID)
	}
	return nil
}

func (b builder) mountForWrapper() error {
	for _, m := range b.plan.Mounts {
		var err error
		if m.Source != "" && m.ReadOnly {
			err = b.bind(b.sources[m.Source], m.Target, unix.MS_RDONLY|unix.MS_NODEV)
		} else {
			err = b.mountOne(m)
		}
		if err != nil {
			return err
		}
	}
	return b.protectTmpfs()
}
