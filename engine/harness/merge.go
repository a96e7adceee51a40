package harness

import (
	"archive/tar"
	"bufio"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"

	"blastlab/engine/internal/held"
	"blastlab/engine/tree"
)

// merge is what a pull will do to the operator's tree.
type merge struct {
	// send gives, for each entry of the sandbox that is carried, the name it gets.
	send      map[string]string
	remove    []string
	conflicts []tree.Refusal
}

// planMerge applies the agent's changes since agreed, where the operator has
// made none. hidden names what the operator has and could not be read.
func planMerge(agreed, agents, operators manifest, hidden []string) merge {
	m := merge{send: map[string]string{}}
	// needed holds the operator's folders that something in them must outlive.
	needed := map[string]bool{}
	keep := func(name string) {
		for dir := path.Dir(name); dir != "." && dir != "/" && !needed[dir]; dir = path.Dir(dir) {
			needed[dir] = true
		}
	}
	for _, name := range hidden {
		keep(name)
	}
	// Children come before their folder.
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(operators))) {
		was, copied := agreed[name]
		_, stays := agents[name]
		switch {
		case stays || !copied || needed[name]:
			keep(name)
		case operators[name] == was:
			m.remove = append(m.remove, name)
		default:
			keep(name)
			m.conflict(name, "was not deleted: it has also changed outside the sandbox")
		}
	}
	m.planWrites(agreed, agents, operators, func(name string, now entry) bool {
		theirs, exists := operators[name]
		return !under(hidden, name) && (!exists || theirs == agreed[name] && (now.isDir() || !needed[name]))
	})
	return m
}

// planWrites sends each changed entry to its own name if that is free, and
// otherwise to one beside it.
func (m *merge) planWrites(agreed, agents, operators manifest, free func(string, entry) bool) {
	moved := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(agents)) {
		now, theirs := agents[name], operators[name]
		changed := now != agreed[name]
		dir, inMoved := moved[path.Dir(name)]
		switch {
		case inMoved:
			moved[name] = path.Join(dir, path.Base(name))
		case !changed && now.isDir() && theirs != (entry{}) && !theirs.isDir():
			// The folder is no longer one outside, so changes in it need another.
			moved[name] = nameBeside(name, now, operators)
		case !changed || now == theirs:
		case free(name, now):
			m.send[name] = name
		case !now.isDir() || !theirs.isDir():
			moved[name] = nameBeside(name, now, operators)
		}
		if to, ok := moved[name]; ok && changed {
			m.send[name] = to
			if !inMoved || m.send[path.Dir(name)] == "" {
				m.conflict(name, fmt.Sprintf("has also changed outside the sandbox; the sandbox's version is %q", to))
			}
		}
	}
}

// holdBack takes the files that the host's tools obey out of the merge.
func (m *merge) holdBack(list held.List, agents, operators manifest) {
	const reason = "is held back for review: the host's tools obey it"
	holds := func(name string, e entry) bool {
		found := list.Holds(name) || e.kind == tar.TypeSymlink && list.HoldsLink(name)
		if found && !e.isDir() {
			m.conflict(name, reason)
		}
		return found
	}
	for _, name := range slices.Sorted(maps.Keys(m.send)) {
		if holds(name, agents[name]) {
			delete(m.send, name)
		}
	}
	m.remove = slices.DeleteFunc(m.remove, func(name string) bool { return holds(name, operators[name]) })
}

// nameBeside passes over what an earlier pull left, which the operator may have edited.
func nameBeside(name string, now entry, operators manifest) string {
	first := fmt.Sprintf("%s.sandbox-%x", name, now.sum[:4])
	for n, beside := 2, first; ; n++ {
		if theirs, taken := operators[beside]; !taken || theirs == now && !now.isDir() {
			return beside
		}
		beside = fmt.Sprintf("%s-%d", first, n)
	}
}

func (m *merge) conflict(name, reason string) {
	m.conflicts = append(m.conflicts, tree.Refusal{Path: name, Reason: reason})
}

// write turns the sandbox's whole stream into the one that carries out the merge.
func (m *merge) write(w io.Writer, sandbox io.Reader, room int64) error {
	buffered := bufio.NewWriterSize(w, 64<<10)
	out := tar.NewWriter(buffered)
	_, err := scan(sandbox, room, func(name string, h *tar.Header) (io.Writer, error) {
		to, carried := m.send[name]
		if !carried || h.Typeflag == tar.TypeXGlobalHeader {
			return io.Discard, nil
		}
		return out, out.WriteHeader(&tar.Header{
			Typeflag: h.Typeflag, Name: to, Linkname: h.Linkname, Size: h.Size, Mode: h.Mode, ModTime: h.ModTime, Format: tar.FormatPAX,
		})
	})
	if err != nil {
		return err
	}
	if err := out.Close(); err != nil {
		return err
	}
	return buffered.Flush()
}
