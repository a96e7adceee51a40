package confine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

const (
	inert = unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC
	// devSize is the cap on /dev and on /dev/shm, the same as Docker's.
	devSize = 64 << 20
)

// Docker hides these, and so do we.
var (
	maskedInProc = []string{
		"acpi", "asound", "interrupts", "kcore", "keys", "latency_stats",
		"sched_debug", "scsi", "timer_list", "timer_stats",
	}
	maskedInSys = []string{"firmware", "devices/virtual/powercap"}
)

func deviceFiles() []string {
	return []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}
}

func (b builder) mountProc() error {
	const proc = stage + "/proc/"
	if err := b.mountNew("proc", "/proc", inert, ""); err != nil {
		return err
	}
	if b.plan.OwnNetwork {
		// As in Docker, any user may listen on a low port. The resolver needs 53.
		if err := os.WriteFile(proc+"sys/net/ipv4/ip_unprivileged_port_start", []byte("0"), 0); err != nil {
			return err
		}
	}
	entries, err := os.ReadDir(proc)
	if err != nil {
		return err
	}
	// Docker makes five of these read-only. All of them belong to the host, and
	// its root may change even the mode of any.
	for _, entry := range entries {
		name := proc + entry.Name()
		if entry.Type() != fs.ModeSymlink && entry.Name() != "1" {
			if err := bindReadOnly(name, name); err != nil {
				return err
			}
		}
	}
	return b.mask(proc, maskedInProc)
}

// mountSys leaves /sys empty where the kernel refuses it: on a network that is
// not the sandbox's own, or inside a container that has masked parts of it.
func (b builder) mountSys() error {
	err := b.mountNew("sysfs", "/sys", inert|unix.MS_RDONLY, "")
	if errors.Is(err, unix.EPERM) {
		return b.mountNew("tmpfs", "/sys", inert|unix.MS_RDONLY, "mode=555")
	} else if err != nil {
		return err
	}
	return b.mask(stage+"/sys/", maskedInSys)
}

func (b builder) mask(dir string, names []string) error {
	for _, name := range names {
		info, err := os.Stat(dir + name)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			continue
		case err == nil && info.IsDir():
			err = unix.Mount("tmpfs", dir+name, "tmpfs", inert|unix.MS_RDONLY, "mode=555")
		case err == nil:
			err = bindReadOnly(fdPath(b.sources["/dev/null"]), dir+name)
		}
		if err != nil {
			return fmt.Errorf("masking %s: %w", name, err)
		}
	}
	return nil
}

func bindReadOnly(source, point string) error {
	err := unix.Mount(source, point, "", unix.MS_BIND, "")
	if err == nil {
		err = restrict(point, unix.MS_RDONLY, false)
	}
	if err != nil {
		return fmt.Errorf("protecting %s: %w", point[len(stage):], err)
	}
	return nil
}

func (b builder) mountDev() error {
	if err := b.mountNew("tmpfs", "/dev", inert, b.tmpfsOptions(b.modeFor(0o755, 0), devSize)); err != nil {
		return err
	}
	for _, device := range deviceFiles() {
		// A read-only mount still lets data through, and protects the host's own node.
		if err := b.bind(b.sources[device], device, unix.MS_RDONLY|unix.MS_NOSUID); err != nil {
			return err
		}
	}
	for name, to := range map[string]string{
		"fd": "/proc/self/fd", "stdin": "/proc/self/fd/0", "stdout": "/proc/self/fd/1", "stderr": "/proc/self/fd/2", "ptmx": "pts/ptmx",
	} {
		if err := b.root.Symlink(to, "dev/"+name); err != nil {
			return err
		}
	}
	if err := b.mountNew("devpts", "/dev/pts", unix.MS_NOSUID|unix.MS_NOEXEC, "newinstance,ptmxmode=0666,mode=0620"); err != nil {
		return err
	}
	return b.mountNew("tmpfs", "/dev/shm", inert, b.tmpfsOptions(fs.ModeSticky|0o777, devSize))
}
