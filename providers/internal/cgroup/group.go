package cgroup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const pollInterval = 2 * time.Millisecond

// errNoController is the failure of whatever needs a controller that the group lacks.
var errNoController = errors.New("no cgroup that this user may write has the controller")

// Group is one sandbox's group, in every hierarchy that could be had.
type Group struct {
	places map[Controller]place
	dirs   []place
}

// Create makes a group. A hierarchy that refuses is left out of it, so that
// the limits that need it fail one by one.
func (l Layout) Create(name string) *Group {
	g := &Group{places: map[Controller]place{}}
	for _, parent := range distinct(l.parents) {
		own := place{filepath.Join(parent.dir, name), parent.v2}
		if os.Mkdir(own.dir, 0o755) != nil {
			continue
		}
		g.dirs = append(g.dirs, own)
		for c, p := range l.parents {
			if p == parent {
				g.places[c] = own
			}
		}
	}
	return g
}

// adopt adds a folder that another run made, so that it can be removed.
func (g *Group) adopt(dir string) {
	p := place{dir: dir}
	p.v2 = p.has("cgroup.controllers")
	g.dirs = append(g.dirs, p)
	if p.has("freezer.state") {
		g.places[Freezer] = p
	}
}

// Has reports whether the group has the controller.
func (g *Group) Has(c Controller) bool { return g.places[c].dir != "" }

// OpenJoinFiles opens the files by which a thread enters the group: it writes "0" to
// each, and then executes a program, which ends its process's other threads.
// Moving one's own thread avoids a lock of version 1 that takes tens of milliseconds.
func (g *Group) OpenJoinFiles() ([]*os.File, error) {
	var files []*os.File
	for _, p := range g.dirs {
		file, err := os.OpenFile(p.file(p.pick("tasks", "cgroup.procs")), os.O_WRONLY, 0)
		if err != nil {
			for _, opened := range files {
				_ = opened.Close()
			}
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

// Freeze returns once nothing in the group runs.
func (g *Group) Freeze(ctx context.Context) error {
	if !g.Has(Freezer) {
		return errNoController
	}
	p := g.places[Freezer]
	for {
		// Version 1 can stick at FREEZING until it is asked again.
		if err := p.write(p.pick("freezer.state", "cgroup.freeze"), p.pick("FROZEN", "1")); err != nil {
			return err
		}
		if p.v2 && p.local().counters("cgroup.events")["frozen"] == 1 || !p.v2 && p.local().read("freezer.state") == "FROZEN" {
			return nil
		}
		if err := pause(ctx); err != nil {
			return errors.Join(err, g.Thaw())
		}
	}
}

// Thaw undoes Freeze. In version 1 a frozen process cannot even die until then.
func (g *Group) Thaw() error {
	if !g.Has(Freezer) {
		return nil
	}
	p := g.places[Freezer]
	return p.write(p.pick("freezer.state", "cgroup.freeze"), p.pick("THAWED", "0"))
}

// Remove kills what is still in the group, and removes it.
func (g *Group) Remove(ctx context.Context) error {
	var errs []error
	for _, p := range slices.Backward(g.dirs) {
		errs = append(errs, g.remove(ctx, p))
	}
	return errors.Join(errs...)
}

func (g *Group) remove(ctx context.Context, p place) error {
	for {
		err := syscall.Rmdir(p.dir)
		if err == nil || errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if !errors.Is(err, syscall.EBUSY) || pause(ctx) != nil {
			return fmt.Errorf("cannot remove the cgroup %s: %w", p.dir, err)
		}
		for member := range strings.FieldsSeq(p.local().read("cgroup.procs")) {
			// A process of another PID namespace is listed as 0.
			if pid, err := strconv.Atoi(member); err == nil && pid > 0 {
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
		}
		_ = g.Thaw()
	}
}

func pause(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pollInterval):
		return nil
	}
}
