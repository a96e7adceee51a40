package benchmark

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"blastlab/engine"
	"blastlab/engine/store"
)

// scratchDir has a fixed name, so that what a killed run left can be found.
func scratchDir() string { return filepath.Join(store.CacheDir(), "bench") }

// lockScratch fails while another run holds the folder. Closing the file frees it.
func lockScratch() (*os.File, error) {
	lock, err := os.Open(scratchDir())
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}

// takeScratch returns an empty folder, and a function that removes it.
func takeScratch() (dir string, remove func(), err error) {
	Clean()
	if err := os.MkdirAll(scratchDir(), 0o700); err != nil {
		return "", nil, fmt.Errorf("%w; set BLASTLAB_HOME to a folder you can write", err)
	}
	lock, err := lockScratch()
	if err != nil {
		return "", nil, &engine.InputError{Cause: "another `blastlab bench` is running, and each would distort the other's figures", Cure: "wait for it"}
	}
	return scratchDir(), func() { _, _ = os.RemoveAll(scratchDir()), lock.Close() }, nil
}

// Clean removes the folder of a run that was killed, and returns it if there was one.
func Clean() []engine.Leftover {
	lock, err := lockScratch()
	if err != nil {
		return nil
	}
	defer lock.Close()
	if os.RemoveAll(scratchDir()) != nil {
		return nil
	}
	return []engine.Leftover{{Provider: "docker", Kind: "folder", ID: scratchDir()}}
}
