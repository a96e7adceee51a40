package toolbox

import (
	"fmt"
	"io/fs"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// listed is a file under the name it is shown by.
type listed struct {
	label, path string
	info        fs.FileInfo
}

type lister struct {
	*call
	long          bool
	users, groups accounts
	started       bool
}

func ls(c *call) {
	l := lister{call: c, long: c.opts.has("l") || c.opts.has("n")}
	if l.long && !c.opts.has("n") {
		l.users, l.groups = readAccounts(usersFile), readAccounts(groupsFile)
	}
	if len(c.args) == 0 {
		c.args = []string{"."}
	}
	var files, dirs []listed
	for _, name := range c.args {
		switch info, err := os.Lstat(name); {
		case err != nil:
			c.exitf(2, "cannot access '%s': %s", name, describe(err))
		case !c.opts.has("d") && (info.IsDir() || !l.long && isDir(name)):
			dirs = append(dirs, listed{name, name, info})
		default:
			files = append(files, listed{name, name, info})
		}
	}
	l.show(l.sorted(files))
	for _, dir := range l.sorted(dirs) {
		l.directory(dir.path)
	}
}

func (l *lister) sorted(files []listed) []listed {
	slices.SortFunc(files, func(a, b listed) int {
		if order := b.info.ModTime().Compare(a.info.ModTime()); l.opts.has("t") && order != 0 {
			return order
		}
		return strings.Compare(a.label, b.label)
	})
	if l.opts.has("r") {
		slices.Reverse(files)
	}
	return files
}

func (l *lister) directory(dir string) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		l.exitf(2, "cannot open directory '%s': %s", dir, describe(err))
		return
	}
	if len(l.args) > 1 || l.opts.has("R") {
		if l.started {
			l.println("")
		}
		l.println(dir + ":")
		l.started = true
	}
	var names []string
	if l.opts.has("a") {
		names = []string{".", ".."}
	}
	for _, entry := range entries {
		if l.opts.has("a") || l.opts.has("A") || !strings.HasPrefix(entry.Name(), ".") {
			names = append(names, entry.Name())
		}
	}
	var files []listed
	for _, name := range names {
		if info, err := os.Lstat(inside(dir, name)); !l.fail(err, "cannot access '%s'", inside(dir, name)) {
			files = append(files, listed{name, inside(dir, name), info})
		}
	}
	l.show(l.sorted(files))
	for _, file := range files {
		if l.opts.has("R") && file.info.IsDir() && file.label != "." && file.label != ".." {
			l.directory(file.path)
		}
	}
}

// show prints one name a line: the sandbox has no terminal to fit columns to.
func (l *lister) show(files []listed) {
	l.started = l.started || len(files) > 0
	if !l.long {
		for _, file := range files {
			l.println(file.label + l.marker(file.info))
		}
		return
	}
	var widths [4]int
	rows := make([][4]string, len(files))
	for i, file := range files {
		stat := statOf(file.info)
		rows[i] = [4]string{fmt.Sprint(stat.Nlink), l.users.nameOr(int(stat.Uid)), l.groups.nameOr(int(stat.Gid)), l.size(file.info.Size())}
		for column, cell := range rows[i] {
			widths[column] = max(widths[column], len(cell))
		}
	}
	for i, file := range files {
		row, name := rows[i], file.label+l.marker(file.info)
		if target, err := os.Readlink(file.path); err == nil {
			name = file.label + " -> " + target
		}
		layout := "Jan _2 15:04"
		if time.Since(file.info.ModTime()).Abs() > 182*24*time.Hour {
			layout = "Jan _2  2006"
		}
		l.printf("%s %*s %-*s %-*s %*s %s %s\n", modeText(file.info),
			widths[0], row[0], widths[1], row[1], widths[2], row[2], widths[3], row[3], file.info.ModTime().Format(layout), name)
	}
}

func (l *lister) size(bytes int64) string {
	if !l.opts.has("h") || bytes < 1024 {
		return strconv.FormatInt(bytes, 10)
	}
	size, units := float64(bytes)/1024, "KMGTPE"
	for ; size >= 1024; size /= 1024 {
		units = units[1:]
	}
	if size < 10 {
		return fmt.Sprintf("%.1f%c", math.Ceil(size*10)/10, units[0])
	}
	return fmt.Sprintf("%.0f%c", math.Ceil(size), units[0])
}

func (l *lister) marker(info fs.FileInfo) string {
	if !l.opts.has("F") {
		return ""
	}
	if info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
		return "*"
	}
	return map[byte]string{'d': "/", 'l': "@", 's': "=", 'p': "|"}[typeLetter(info)]
}

func typeLetter(info fs.FileInfo) byte {
	return map[fs.FileMode]byte{
		0: '-', fs.ModeDir: 'd', fs.ModeSymlink: 'l', fs.ModeSocket: 's', fs.ModeNamedPipe: 'p',
		fs.ModeDevice: 'b', fs.ModeDevice | fs.ModeCharDevice: 'c', fs.ModeIrregular: '?',
	}[info.Mode().Type()]
}

func modeText(info fs.FileInfo) string {
	text := []byte(info.Mode().Perm().String())
	text[0] = typeLetter(info)
	for i, letters := range []string{"sS", "sS", "tT"} {
		switch at := 3 + 3*i; {
		case modeBits(info)&(0o4000>>i) == 0:
		case text[at] == 'x':
			text[at] = letters[0]
		default:
			text[at] = letters[1]
		}
	}
	return string(text)
}
