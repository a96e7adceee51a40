// Package proctree meters, stops and kills a process together with all its
// descendants, for sandboxes that have no cgroup. The caller must be the
// root's parent and must not have waited for it, or the id could be another's.
package proctree

import (
	"context"
	"syscall"
	"time"
)

// process is what the system says of one process.
type process struct {
	pid, parent int
	// still is true when it is stopped or has ended.
	still bool
	usage Usage
}

// Usage is what a tree uses, added up.
type Usage struct {
	Threads int64
	// Resident counts bytes in memory, and shared pages once for each process.
	Resident int64
	// CPUTime includes children that have been waited for.
	CPUTime time.Duration
}

// tree returns root and its descendants, parents first.
func tree(root int) ([]process, error) {
	all, err := list()
	if err != nil {
		return nil, err
	}
	var found []process
	children := map[int][]process{}
	for _, p := range all {
		if p.pid == root {
			found = append(found, p)
		} else {
			children[p.parent] = append(children[p.parent], p)
		}
	}
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].pid]...)
	}
	return found, nil
}

// Members returns the ids of root and its descendants, parents first.
func Members(root int) ([]int, error) {
	processes, err := tree(root)
	pids := make([]int, len(processes))
	for i, p := range processes {
		pids[i] = p.pid
	}
	return pids, err
}

// Measure adds up the tree's use. Only Linux has figures to give.
func Measure(root int) (Usage, error) {
	processes, err := tree(root)
	var total Usage
	for _, p := range processes {
		total.Threads += p.usage.Threads
		total.Resident += p.usage.Resident
		total.CPUTime += p.usage.CPUTime
	}
	return total, err
}

// Stop returns once every process of the tree has stopped.
func Stop(ctx context.Context, root int) error {
	// One look can miss a child that was forked while the list was being read.
	for calm := 0; calm < 2; {
		processes, err := tree(root)
		if err != nil {
			return err
		}
		calm++
		for _, p := range processes {
			if !p.still {
				calm = 0
				_ = syscall.Kill(p.pid, syscall.SIGSTOP)
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Millisecond):
		}
	}
	return nil
}

// Continue undoes Stop.
func Continue(root int) error { return signal(root, syscall.SIGCONT) }

// stopWait bounds Kill's wait for a process that cannot stop, such as one in
// an uninterruptible sleep.
const stopWait = 2 * time.Second

// Kill kills the whole tree. It stops it first, since the children of a dead
// process leave the tree.
func Kill(root int) error {
	ctx, cancel := context.WithTimeout(context.Background(), stopWait)
	defer cancel()
	_ = Stop(ctx, root)
	return signal(root, syscall.SIGKILL)
}

func signal(root int, sig syscall.Signal) error {
	processes, err := tree(root)
	for _, p := range processes {
		_ = syscall.Kill(p.pid, sig)
	}
	return err
}
