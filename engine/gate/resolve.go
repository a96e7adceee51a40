package gate

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"
)

const (
	maxHops = 40   // symlinks in one path, as on Linux
	maxPath = 4096 // bytes, likewise
)

// Resolver gives the absolute path, free of symlinks and "..", that a path
// leads to where the command will run. It must not clean the path first. An
// error denies the request.
type Resolver func(path string) (string, error)

// Local is the [Resolver] for this process's filesystem. Unlike
// [path/filepath.EvalSymlinks] it accepts a path whose end does not exist yet,
// and follows a dangling link to where a write through it would land.
func Local(name string) (string, error) {
	if !path.IsAbs(name) {
		return "", fmt.Errorf("%q is not an absolute path", name)
	}
	if len(name) > maxPath {
		return "", syscall.ENAMETOOLONG
	}
	at, ahead := "/", strings.Split(name, "/")
	for hops := 0; len(ahead) > 0; {
		next := path.Join(at, ahead[0])
		ahead = ahead[1:]
		info, err := os.Lstat(next)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
		if err != nil || info.Mode()&fs.ModeSymlink == 0 {
			at = next
			continue
		}
		if hops++; hops > maxHops {
			return "", &fs.PathError{Op: "resolve", Path: name, Err: syscall.ELOOP}
		}
		target, err := os.Readlink(next)
		if err != nil {
			return "", err
		}
		if path.IsAbs(target) {
			at = "/"
		}
		ahead = append(strings.Split(target, "/"), ahead...)
	}
	return at, nil
}
