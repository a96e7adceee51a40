package native

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"
)

// enoughIDs covers the users of the lab image.
const enoughIDs = 2001

// idRange is a run of ids on the host.
type idRange struct{ start, count int64 }

// idSource is where a sandbox's users and groups come from. The zero value has
// only this process's own.
type idSource struct {
	// own is true for root, whose sandboxes have the host's ids, as Docker's do.
	own bool
	// uids and gids are all that root has, or else one subordinate range each.
	uids, gids []idRange
}

func (s idSource) single() bool      { return len(s.uids) == 0 }
func (s idSource) subordinate() bool { return !s.own && !s.single() }

func findIDSource() idSource {
	read := func(name string) string {
		content, _ := os.ReadFile(name)
		return string(content)
	}
	if os.Geteuid() == 0 {
		source := idSource{own: true, uids: parseOwnMap(read("/proc/self/uid_map")), gids: parseOwnMap(read("/proc/self/gid_map"))}
		if slices.ContainsFunc(source.uids, isEnough) && slices.ContainsFunc(source.gids, isEnough) {
			return source
		}
		return idSource{}
	}
	names := []string{strconv.Itoa(os.Geteuid())}
	if account, err := user.LookupId(names[0]); err == nil {
		names = append(names, account.Username)
	}
	source := idSource{uids: parseSubordinate(read("/etc/subuid"), names), gids: parseSubordinate(read("/etc/subgid"), names)}
	// newuidmap and newgidmap may be missing, or may have lost their privilege to nosuid or no_new_privs.
	if len(source.uids) == 0 || len(source.gids) == 0 || source.asRoot(context.Background()) != nil {
		return idSource{}
	}
	return source
}

func isEnough(r idRange) bool { return r.count >= enoughIDs }

// parseOwnMap reads /proc/self/uid_map or gid_map.
func parseOwnMap(text string) []idRange {
	var ranges []idRange
	for line := range strings.Lines(text) {
		var r idRange
		var outside int64
		if _, err := fmt.Sscan(line, &r.start, &outside, &r.count); err == nil {
			ranges = append(ranges, r)
		}
	}
	return ranges
}

// parseSubordinate returns the first range of /etc/subuid or subgid that is
// large enough and belongs to one of the names.
func parseSubordinate(text string, names []string) []idRange {
	for line := range strings.Lines(text) {
		name, numbers, _ := strings.Cut(strings.TrimSpace(line), ":")
		var r idRange
		if _, err := fmt.Sscanf(numbers, "%d:%d", &r.start, &r.count); err == nil && slices.Contains(names, name) && isEnough(r) {
			return []idRange{r}
		}
	}
	return nil
}

// asRoot runs a command as root of a user namespace that has all the ids.
// With no command it only tries whether they can be mapped.
func (s idSource) asRoot(ctx context.Context, command ...string) error {
	ctx, cancel := context.WithTimeout(ctx, endTimeout)
	defer cancel()
	// Only a program that is executed after the ids are mapped has root's capabilities.
	cmd := exec.CommandContext(ctx, "/bin/sh", append([]string{"-c", `read -r _ && exec "$@"`, "sh"}, command...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWUSER}
	input, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return err
	}
	if err = s.apply(ctx, cmd.Process.Pid, 0, 0); err == nil {
		_, err = io.WriteString(input, "\n")
	}
	_ = input.Close()
	return errors.Join(err, cmd.Wait())
}

// apply gives the user namespace of a process its ids. Unless they are the
// host's, the sandbox's uid and gid stand for this process's own, so that what
// it writes in a mounted folder belongs to the user.
func (s idSource) apply(ctx context.Context, pid, uid, gid int) error {
	uidMap, gidMap := s.table(s.uids, uid, os.Geteuid()), s.table(s.gids, gid, os.Getegid())
	if s.subordinate() {
		var group errgroup.Group
		group.Go(func() error { return runMapper(ctx, "newuidmap", pid, uidMap) })
		group.Go(func() error { return runMapper(ctx, "newgidmap", pid, gidMap) })
		return group.Wait()
	}
	writes := [][2]string{{"uid_map", uidMap}, {"gid_map", gidMap}}
	if s.single() {
		writes = slices.Insert(writes, 0, [2]string{"setgroups", "deny"})
	}
	for _, write := range writes {
		if err := os.WriteFile(fmt.Sprintf("/proc/%d/%s", pid, write[0]), []byte(write[1]), 0); err != nil {
			return err
		}
	}
	return nil
}

// table returns lines of "inside outside count".
func (s idSource) table(ranges []idRange, inside, outside int) string {
	var table strings.Builder
	add := func(inside, outside, count int64) {
		if count > 0 {
			fmt.Fprintln(&table, inside, outside, count)
		}
	}
	if !s.own {
		add(int64(inside), int64(outside), 1)
	}
	for _, r := range ranges {
		if s.own {
			add(r.start, r.start, r.count)
			continue
		}
		below := min(int64(inside), r.count)
		add(0, r.start, below)
		add(below+1, r.start+below, r.count-below)
	}
	return table.String()
}

func runMapper(ctx context.Context, name string, pid int, table string) error {
	output, err := exec.CommandContext(ctx, name, append([]string{strconv.Itoa(pid)}, strings.Fields(table)...)...).CombinedOutput()
	if err != nil {
		return fmt.Errorf("%s: %w: %s", name, err, bytes.TrimSpace(output))
	}
	return nil
}
