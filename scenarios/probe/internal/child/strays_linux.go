package child

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	adoptsOrphans = true
	maxrssUnit    = 1024
)

func becomeSubreaper() { _ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

type relation struct{ pid, parent, session int }

// killStrays kills every descendant outside the spared commands' trees and
// sessions, and returns how many there were.
func killStrays(spared map[int]bool, _ int) (found int) {
	children := map[int][]relation{}
	for _, r := range relations() {
		children[r.parent] = append(children[r.parent], r)
	}
	queue := children[os.Getpid()]
	for len(queue) > 0 {
		r := queue[0]
		queue = queue[1:]
		if spared[r.pid] || spared[r.session] {
			continue
		}
		_ = syscall.Kill(r.pid, syscall.SIGKILL)
		queue = append(queue, children[r.pid]...)
		delete(children, r.pid)
		found++
	}
	return found
}

func relations() []relation {
	proc, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer proc.Close()
	names, _ := proc.Readdirnames(0)
	var all []relation
	for _, name := range names {
		pid, err := strconv.Atoi(name)
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + name + "/stat")
		// The command's name comes first and may hold anything, brackets too.
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		if len(fields) > 3 {
			parent, _ := strconv.Atoi(fields[1])
			session, _ := strconv.Atoi(fields[3])
			all = append(all, relation{pid, parent, session})
		}
	}
	return all
}
