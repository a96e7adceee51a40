package confine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strconv"

	"golang.org/x/sys/unix"
)

// stage is where the root is built. Any folder that is sure to exist would do,
// since the mount on it is ours alone and all sources are opened first.
const stage = "/dev"

// builder fills the new root. Every path goes through os.Root, so that a link
// in a mounted folder cannot lead a later mount out of it.
type builder struct {
	plan    Plan
	root    *os.Root
	sources map[string]*os.File
}

func enterRoot(plan Plan) error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("making mounts private: %w", err)
	}
	b := builder{plan: plan, sources: map[string]*os.File{}}
	if err := b.openSources(); err != nil {
		return err
	}
	// This is the only mount without nosuid, and no other namespace has it.
	if err := unix.Mount("blastlab", stage, "tmpfs", unix.MS_NODEV, b.tmpfsOptions(b.modeFor(0o755, 0), 0)); err != nil {
		return fmt.Errorf("mounting a tmpfs: %w", err)
	}
	var err error
	if b.root, err = os.OpenRoot(stage); err != nil {
		return err
	}
	unix.Umask(0)
	defer unix.Umask(0o022)
	for _, step := range []func() error{b.writeFiles, b.mountProc, b.mountSys, b.mountDev, b.mountPlanned, b.pivot} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (b builder) openSources() error {
	names := deviceFiles()
	for _, m := range b.plan.Mounts {
		if m.Source != "" {
			names = append(names, m.Source)
		}
	}
	for _, name := range names {
		file, err := os.OpenFile(name, unix.O_PATH, 0)
		if err != nil {
			return err
		}
		b.sources[name] = file
	}
	return nil
}

func (b builder) writeFiles() error {
	for _, f := range b.plan.Files {
		if err := b.writeFile(f); err != nil {
			return err
		}
	}
	return nil
}

// writeFile needs no care over links: nothing but the plan's files is here yet.
func (b builder) writeFile(f File) (err error) {
	name := stage + f.Path
	switch f.Mode.Type() {
	case fs.ModeSymlink:
		return os.Symlink(f.Link, name)
	case fs.ModeDir:
		err = os.Mkdir(name, 0o700)
	default:
		err = os.WriteFile(name, f.Data, 0o600)
	}
	if err == nil && !b.plan.SingleID {
		err = os.Chown(name, f.Owner, f.Owner)
	}
	if err != nil {
		return err
	}
	return os.Chmod(name, b.modeFor(f.Mode, f.Owner))
}

// modeFor makes up for a namespace with one user, who then owns every file:
// to another's file that user gets only the rights of a stranger.
func (b builder) modeFor(mode fs.FileMode, owner int) fs.FileMode {
	if !b.plan.SingleID || b.plan.UID == 0 || b.plan.UID == owner {
		return mode
	}
	return mode&^(0o700|fs.ModeSetuid) | mode&0o007<<6
}

func (b builder) tmpfsOptions(mode fs.FileMode, size int64) string {
	bits := uint32(mode.Perm())
	if mode&fs.ModeSticky != 0 {
		bits |= unix.S_ISVTX
	}
	options := fmt.Sprintf("mode=%o", bits)
	if size > 0 {
		options += fmt.Sprintf(",size=%d", size)
	}
	if !b.plan.SingleID {
		options += ",uid=0,gid=0"
	}
	return options
}

func (b builder) mountPlanned() error {
	for _, m := range b.plan.Mounts {
		if err := b.mountOne(m); err != nil {
			return err
		}
	}
	return b.protectTmpfs()
}

// protectTmpfs comes last, since a mount inside another may have needed its mount point made.
func (b builder) protectTmpfs() error {
	for _, m := range b.plan.Mounts {
		if m.ReadOnly && m.Source == "" {
			if err := b.restrict(m.Target, unix.MS_RDONLY, false); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b builder) mountOne(m Mount) error {
	flags := uintptr(unix.MS_NOSUID | unix.MS_NODEV)
	if m.Source == "" {
		if !m.Exec {
			flags |= unix.MS_NOEXEC
		}
		return b.mountNew("tmpfs", m.Target, flags, b.tmpfsOptions(b.modeFor(m.Mode, 0), m.Size))
	}
	if m.ReadOnly {
		flags |= unix.MS_RDONLY
	}
	return b.bind(b.sources[m.Source], m.Target, flags)
}

// mountNew mounts a new filesystem of the kind on a folder.
func (b builder) mountNew(kind, target string, flags uintptr, options string) error {
	if err := b.makePoint(target, true); err != nil {
		return err
	}
	return b.at(target, func(point string) error { return unix.Mount(kind, point, kind, flags, options) })
}

// bind mounts an open file or folder, and adds the flags to those it has.
func (b builder) bind(source *os.File, target string, flags uintptr) error {
	info, err := source.Stat()
	if err != nil {
		return err
	}
	if err := b.makePoint(target, info.IsDir()); err != nil {
		return err
	}
	err = b.at(target, func(point string) error { return unix.Mount(fdPath(source), point, "", unix.MS_BIND|unix.MS_REC, "") })
	if err != nil {
		return err
	}
	return b.restrict(target, flags, true)
}

func (b builder) makePoint(target string, isDir bool) error {
	name := relative(target)
	_, err := b.root.Stat(name)
	switch {
	case !errors.Is(err, fs.ErrNotExist):
	case isDir:
		err = b.root.MkdirAll(name, 0o755)
	default:
		if err = b.root.MkdirAll(path.Dir(name), 0o755); err == nil {
			err = b.root.WriteFile(name, nil, 0o644)
		}
	}
	if err != nil {
		return fmt.Errorf("making the mount point %s: %w", target, err)
	}
	return nil
}

// at calls mount with a path that is sure to be the target inside the new root.
func (b builder) at(target string, mount func(point string) error) error {
	point, err := b.root.OpenFile(relative(target), unix.O_PATH, 0)
	if err == nil {
		defer point.Close()
		err = mount(fdPath(point))
	}
	if err != nil {
		return fmt.Errorf("mounting %s: %w", target, err)
	}
	return nil
}

func (b builder) restrict(target string, flags uintptr, recursive bool) error {
	return b.at(target, func(point string) error { return restrict(point, flags, recursive) })
}

// restrict adds MS_RDONLY, MS_NOSUID, MS_NODEV or MS_NOEXEC to a mount. They
// have the same values in mount_setattr and in statfs.
func restrict(point string, flags uintptr, recursive bool) error {
	var depth uint
	if recursive {
		depth = unix.AT_RECURSIVE
	}
	err := unix.MountSetattr(unix.AT_FDCWD, point, depth, &unix.MountAttr{Attr_set: uint64(flags)})
	if !errors.Is(err, unix.ENOSYS) {
		return err
	}
	// Before Linux 5.12 there is only a remount, which must repeat the flags in force.
	var now unix.Statfs_t
	if err := unix.Statfs(point, &now); err != nil {
		return err
	}
	inForce := uintptr(now.Flags) & (unix.MS_RDONLY | unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC)
	return unix.Mount("", point, "", unix.MS_REMOUNT|unix.MS_BIND|flags|inForce, "")
}

func (b builder) pivot() error {
	if err := unix.Chdir(stage); err != nil {
		return err
	}
	// This stacks the old root on the new one, from where it is detached.
	if err := unix.PivotRoot(".", "."); err != nil {
		return fmt.Errorf("pivot_root: %w", err)
	}
	if err := unix.Unmount(".", unix.MNT_DETACH); err != nil {
		return fmt.Errorf("detaching the old root: %w", err)
	}
	if b.plan.ReadOnlyRoot {
		if err := restrict("/", unix.MS_RDONLY, false); err != nil {
			return fmt.Errorf("making the root read-only: %w", err)
		}
	}
	return os.Chdir(b.plan.Dir)
}

func relative(target string) string { return path.Join(".", target) }

func fdPath(file *os.File) string { return "/proc/self/fd/" + strconv.Itoa(int(file.Fd())) }
