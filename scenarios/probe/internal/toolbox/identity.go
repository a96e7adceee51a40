package toolbox

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	usersFile  = "/etc/passwd"
	groupsFile = "/etc/group"
)

// accounts maps ids to names. The files are read directly because os/user,
// with cgo, needs C libraries that the lab image lacks.
type accounts map[int]string

func readAccounts(file string) accounts {
	names := accounts{}
	data, _ := os.ReadFile(file) // without it, ids are shown as numbers
	for line := range strings.Lines(string(data)) {
		if fields := strings.Split(line, ":"); len(fields) > 2 {
			if id, err := strconv.Atoi(fields[2]); err == nil && names[id] == "" {
				names[id] = fields[0]
			}
		}
	}
	return names
}

func (a accounts) nameOr(id int) string { return cmp.Or(a[id], strconv.Itoa(id)) }

func (a accounts) both(id int) string {
	if a[id] == "" {
		return strconv.Itoa(id)
	}
	return fmt.Sprintf("%d(%s)", id, a[id])
}

func id(c *call) {
	if len(c.args) > 0 {
		c.misuse("extra operand '%s'", c.args[0])
		return
	}
	users, groups := readAccounts(usersFile), readAccounts(groupsFile)
	others, _ := os.Getgroups()
	memberOf := append([]int{os.Getegid()}, slices.DeleteFunc(others, func(gid int) bool { return gid == os.Getegid() })...)
	join := func(word func(int) string, separator string) string {
		words := make([]string, len(memberOf))
		for i, gid := range memberOf {
			words[i] = word(gid)
		}
		return strings.Join(words, separator)
	}
	user, group := strconv.Itoa, strconv.Itoa
	if c.opts.has("n") {
		user, group = users.nameOr, groups.nameOr
	}
	switch {
	case c.opts.has("u"):
		c.println(user(os.Geteuid()))
	case c.opts.has("g"):
		c.println(group(os.Getegid()))
	case c.opts.has("G"):
		c.println(join(group, " "))
	default:
		c.printf("uid=%s gid=%s", users.both(os.Getuid()), groups.both(os.Getgid()))
		if os.Geteuid() != os.Getuid() {
			c.printf(" euid=%s", users.both(os.Geteuid()))
		}
		c.printf(" groups=%s\n", join(groups.both, ","))
	}
}

func whoami(c *call) {
	if name := readAccounts(usersFile)[os.Geteuid()]; name != "" {
		c.println(name)
	} else {
		c.exitf(1, "cannot find name for user ID %d", os.Geteuid())
	}
}

func hostname(c *call) {
	if len(c.args) > 0 {
		c.misuse("this hostname only shows the name")
	} else if name, err := os.Hostname(); !c.fail(err, "cannot read the name") {
		c.println(name)
	}
}

func uname(c *call) {
	var system unix.Utsname
	if c.fail(unix.Uname(&system), "cannot get system name") {
		return
	}
	var words []string
	for i, field := range [][]byte{system.Sysname[:], system.Nodename[:], system.Release[:], system.Version[:], system.Machine[:]} {
		if c.opts.has("a") || c.opts.has("snrvm"[i:i+1]) || i == 0 && len(c.opts) == 0 {
			words = append(words, unix.ByteSliceToString(field))
		}
	}
	c.println(strings.Join(words, " "))
}

func pwd(c *call) {
	current := syscall.Getwd
	if c.opts.has("L") {
		current = os.Getwd
	}
	if dir, err := current(); !c.fail(err, "cannot read the current directory") {
		c.println(dir)
	}
}
