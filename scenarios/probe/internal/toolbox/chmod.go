package toolbox

import (
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

const allModeBits = 0o7777

// chmod reads its own arguments, as a mode such as -x looks like an option.
func chmod(c *call) {
	recursive := slices.Contains(c.args, "-R")
	c.args = slices.DeleteFunc(slices.Clone(c.args), func(arg string) bool { return arg == "-R" || arg == "--" })
	if !c.needs(2) {
		return
	}
	if _, ok := changeMode(c.args[0], 0, false); !ok {
		c.misuse("invalid mode: '%s'", c.args[0])
		return
	}
	for _, name := range c.args[1:] {
		c.chmodTree(c.args[0], name, recursive)
	}
}

func (c *call) chmodTree(spec, name string, recursive bool) {
	info, err := os.Stat(name)
	if c.fail(err, "cannot access '%s'", name) {
		return
	}
	mode, _ := changeMode(spec, modeBits(info), info.IsDir())
	c.fail(syscall.Chmod(name, mode), "changing permissions of '%s'", name)
	if !recursive || !info.IsDir() {
		return
	}
	entries, err := os.ReadDir(name)
	c.fail(err, "cannot read directory '%s'", name)
	for _, entry := range entries {
		if entry.Type()&fs.ModeSymlink == 0 {
			c.chmodTree(spec, inside(name, entry.Name()), true)
		}
	}
}

func statOf(info fs.FileInfo) *syscall.Stat_t { return info.Sys().(*syscall.Stat_t) }

func modeBits(info fs.FileInfo) uint32 {
	return uint32(statOf(info).Mode) & allModeBits //nolint:unconvert // 16 bits on macOS
}

// changeMode applies an octal mode, or a symbolic one such as u+x,go-w.
func changeMode(spec string, mode uint32, isDir bool) (uint32, bool) {
	if octal, err := strconv.ParseUint(spec, 8, 12); err == nil {
		return uint32(octal), true
	}
	classes := map[rune]uint32{'u': 0o4700, 'g': 0o2070, 'o': 0o1007, 'a': allModeBits}
	for clause := range strings.SplitSeq(spec, ",") {
		actions := strings.TrimLeft(clause, "ugoa")
		var who uint32
		for _, class := range strings.TrimSuffix(clause, actions) {
			who |= classes[class]
		}
		cleared := who
		if who == 0 {
			who, cleared = allModeBits&^currentUmask(), allModeBits
		}
		if actions == "" {
			return 0, false
		}
		for actions != "" {
			operator, rest := actions[0], strings.TrimLeft(actions[1:], "rwxXst")
			bits := who & permissionBits(strings.TrimSuffix(actions[1:], rest), isDir || mode&0o111 != 0)
			switch operator {
			case '+':
				mode |= bits
			case '-':
				mode &^= bits
			case '=':
				mode = mode&^cleared | bits
			default:
				return 0, false
			}
			actions = rest
		}
	}
	return mode, true
}

func permissionBits(letters string, searchable bool) (bits uint32) {
	values := map[rune]uint32{'r': 0o444, 'w': 0o222, 'x': 0o111, 's': 0o6000, 't': 0o1000}
	if searchable {
		values['X'] = 0o111
	}
	for _, letter := range letters {
		bits |= values[letter]
	}
	return bits
}

func currentUmask() uint32 {
	mask := syscall.Umask(0o077)
	syscall.Umask(mask)
	return uint32(mask)
}
