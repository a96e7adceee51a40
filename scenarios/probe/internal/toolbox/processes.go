package toolbox

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// ps lists every process in sight, whatever its options.
func ps(c *call) {
	entries, err := os.ReadDir("/proc")
	if c.fail(err, "cannot read /proc") {
		return
	}
	var pids []int
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	slices.Sort(pids)
	users := readAccounts(usersFile)
	const row = "%7v %7v %-8v %4v %7v %8v %v\n"
	c.printf(row, "PID", "PPID", "USER", "STAT", "THREADS", "RSS", "COMMAND")
	for _, pid := range pids {
		dir := "/proc/" + strconv.Itoa(pid)
		data, err := os.ReadFile(dir + "/status")
		if err != nil {
			continue // it has ended
		}
		status := map[string]string{"VmRSS:": "0"}
		for line := range strings.Lines(string(data)) {
			if fields := strings.Fields(line); len(fields) > 1 {
				status[fields[0]] = fields[1]
			}
		}
		cmdline, _ := os.ReadFile(dir + "/cmdline")
		command := strings.Join(strings.Fields(strings.ReplaceAll(string(cmdline), "\x00", " ")), " ")
		if command == "" {
			command = "[" + status["Name:"] + "]"
		}
		uid, _ := strconv.Atoi(status["Uid:"])
		c.printf(row, pid, status["PPid:"], users.nameOr(uid), status["State:"], status["Threads:"], status["VmRSS:"], command)
	}
}

func kill(c *call) {
	name := "TERM"
	switch {
	case len(c.args) > 0 && c.args[0] == "-l":
		for number := range syscall.Signal(31) {
			c.printf("%2d %s\n", number+1, strings.TrimPrefix(unix.SignalName(number+1), "SIG"))
		}
		return
	case len(c.args) > 1 && c.args[0] == "-s":
		name, c.args = c.args[1], c.args[2:]
	case len(c.args) > 0 && c.args[0] != "--" && strings.HasPrefix(c.args[0], "-"):
		name, c.args = c.args[0][1:], c.args[1:]
	}
	if len(c.args) > 0 && c.args[0] == "--" {
		c.args = c.args[1:]
	}
	signal := unix.SignalNum("SIG" + strings.TrimPrefix(strings.ToUpper(name), "SIG"))
	if number, err := strconv.ParseUint(name, 10, 7); err == nil {
		signal = syscall.Signal(number)
	} else if signal == 0 {
		c.misuse("%s: invalid signal", name)
		return
	}
	c.needs(1)
	for _, arg := range c.args {
		// 32 bits, or the kernel would cut a long number down to another pid.
		if pid, err := strconv.ParseInt(arg, 10, 32); err != nil {
			c.exitf(1, "%s: not a process id", arg)
		} else {
			c.fail(syscall.Kill(int(pid), signal), "(%d)", pid)
		}
	}
}

func env(c *call) {
	vars := os.Environ()
	if c.opts.has("i") {
		vars = []string{}
	}
	unset := func(name string) {
		vars = slices.DeleteFunc(vars, func(v string) bool { return strings.HasPrefix(v, name+"=") })
	}
	for _, name := range c.opts["u"] {
		unset(name)
	}
	for ; len(c.args) > 0 && strings.Contains(c.args[0], "="); c.args = c.args[1:] {
		name, _, _ := strings.Cut(c.args[0], "=")
		unset(name)
		vars = append(vars, c.args[0])
	}
	if len(c.args) == 0 {
		for _, v := range vars {
			c.println(v)
		}
		return
	}
	p := program{args: c.args, env: vars}
	for _, v := range vars {
		if path, ok := strings.CutPrefix(v, "PATH="); ok {
			p.searchPath = path
		}
	}
	c.cannotRun(c.args[0], p.replaceProcess())
}
