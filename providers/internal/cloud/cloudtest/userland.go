package cloudtest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"sync"
	"syscall"
	"testing"

	"blastlab/providers/providertest"
)

// programs are borrowed from this machine to stand for a vendor's image.
var programs = []string{"sh", "tar", "gzip", "rm", "mkdir", "chmod", "setpriv"}

// userland maps each path on a machine to the local file to copy there.
var userland = sync.OnceValues(func() (map[string]string, error) {
	files := map[string]string{}
	libraries := regexp.MustCompile(`(/\S+) \(0x`)
	for _, name := range programs {
		path, err := exec.LookPath(name)
		if err != nil {
			return nil, err
		}
		files["/usr/bin/"+name] = path
		// ldd fails on a static program, which needs nothing more.
		needs, _ := exec.Command("ldd", path).Output()
		for _, match := range libraries.FindAllStringSubmatch(string(needs), -1) {
			files[match[1]] = match[1]
		}
	}
	return files, nil
})

// createRoot lays out a root folder as Debian does, with /bin a link.
func createRoot(root, without string) error {
	files, err := userland()
	if err != nil {
		return err
	}
	for _, dir := range []string{"usr/bin", "etc", "proc", "dev"} {
		err = errors.Join(err, os.MkdirAll(filepath.Join(root, dir), 0o755))
	}
	err = errors.Join(err, os.Symlink("usr/bin", filepath.Join(root, "bin")))
	for path, source := range files {
		if filepath.Base(path) != without {
			err = errors.Join(err, copyFile(source, filepath.Join(root, path)))
		}
	}
	return err
}

func copyFile(from, to string) error {
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	// A fork while the file is open for writing would make it too busy to run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return errors.Join(os.MkdirAll(filepath.Dir(to), 0o755), os.WriteFile(to, content, 0o755))
}

var canRun = sync.OnceValue(func() error {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" || os.Geteuid() != 0 {
		return errors.New("the stand-in's machines need root on linux/amd64")
	}
	root, err := os.MkdirTemp("", "cloudtest")
	if err != nil {
		return err
	}
	defer os.RemoveAll(root)
	if err := createRoot(root, ""); err != nil {
		return err
	}
	if output, err := jailed(root, []string{"/bin/tar", "--skip-old-files", "--version"}).CombinedOutput(); err != nil {
		return fmt.Errorf("the stand-in's machines need namespaces and GNU tar: %w: %s", err, output)
	}
	return nil
})

// NeedMachines skips a test that runs processes on a Machine where none can run.
func NeedMachines(t *testing.T, providerID string) {
	t.Helper()
	if err := canRun(); err != nil {
		providertest.Skip(t, providerID, err.Error())
	}
}
