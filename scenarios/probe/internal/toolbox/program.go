package toolbox

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

const defaultPath = "/usr/local/bin:/usr/bin:/bin"

var errNotFound = errors.New("command not found")

// program is a command about to be started.
type program struct {
	args, env  []string
	dir        string // empty for the current one
	searchPath string
}

// find looks on the search path, and then in the toolbox, as not every
// provider can give it symlinks in /bin.
func (p program) find() (string, error) {
	name := p.args[0]
	if strings.Contains(name, "/") {
		if _, err := os.Stat(p.absolute(name)); err != nil && isToolPath(name) {
			return os.Executable()
		}
		return p.absolute(name), nil
	}
	for _, dir := range filepath.SplitList(cmp.Or(p.searchPath, defaultPath)) {
		file := p.absolute(inside(cmp.Or(dir, "."), name))
		if info, err := os.Stat(file); err == nil && !info.IsDir() && info.Mode()&0o111 != 0 {
			return file, nil
		}
	}
	if slices.Contains(Names(), name) {
		return os.Executable()
	}
	return "", errNotFound
}

func isToolPath(name string) bool {
	dir, base := filepath.Split(name)
	return (dir == "/bin/" || dir == "/usr/bin/") && slices.Contains(Names(), base)
}

func (p program) absolute(name string) string {
	if filepath.IsAbs(name) || p.dir == "" {
		return name
	}
	return inside(p.dir, name)
}

// launch finds the program and hands it to start. A script that the kernel
// will not run, because it has no #! line or there is no /bin/sh, goes to the toolbox's shell.
func (p program) launch(start func(file string, args []string) error) error {
	file, err := p.find()
	if err != nil {
		return err
	}
	err = start(file, p.args)
	// A sibling may hold a script it has just written open until its own exec.
	for delay := time.Millisecond; errors.Is(err, syscall.ETXTBSY) && delay < time.Second; delay *= 2 {
		time.Sleep(delay)
		err = start(file, p.args)
	}
	if (errors.Is(err, syscall.ENOEXEC) || errors.Is(err, fs.ErrNotExist)) && isShellScript(file) {
		if self, selfErr := os.Executable(); selfErr == nil {
			return start(self, append([]string{"sh", file}, p.args[1:]...))
		}
	}
	return err
}

func isShellScript(file string) bool {
	f, err := os.Open(file)
	if err != nil {
		return false
	}
	defer f.Close()
	start := make([]byte, 128)
	n, _ := f.Read(start)
	line, _, _ := bytes.Cut(start[:n], []byte("\n"))
	if interpreter, ok := bytes.CutPrefix(bytes.TrimSpace(line), []byte("#!")); ok {
		return bytes.HasSuffix(interpreter, []byte("/sh")) || bytes.HasSuffix(interpreter, []byte("/env sh"))
	}
	return !bytes.Contains(line, []byte{0})
}

// replaceProcess returns only if it fails.
func (p program) replaceProcess() error {
	return p.launch(func(file string, args []string) error { return syscall.Exec(file, args, p.env) })
}

func (c *call) cannotRun(name string, err error) {
	switch {
	case errors.Is(err, errNotFound), errors.Is(err, fs.ErrNotExist):
		c.exitf(statusNotFound, "%s: %s", name, describe(err))
	case errors.Is(err, syscall.EAGAIN):
		c.exitf(statusCannotRun, "fork: %s", describe(err))
	default:
		c.exitf(statusCannotRun, "%s: %s", name, describe(err))
	}
}

func exitStatus(status syscall.WaitStatus) int {
	if status.Signaled() {
		return statusSignalled + int(status.Signal())
	}
	return status.ExitStatus()
}
