package toolbox

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
)

// likeGNU holds scripts that give the same under GNU coreutils and bash.
var likeGNU = []example{
	prints(`echo -n a; echo -e 'b\tc' -n; echo -x`, "ab\tc -n\n-x\n"),
	prints(`printf '%s=%03d\n' a 1 b 2; printf '100%%\n'`, "a=001\nb=002\n100%\n"),
	prints(`printf '%.2f|%-3s|%.1s|%x|%b|%c|%s|%d' 1.5 a bc 255 'x\ty' no; printf once extra`, "1.50|a  |b|ff|x\ty|n||0once"),
	prints(`printf %d x 2>/dev/null; echo " $?"; printf %y 2>/dev/null; echo $?`, "0 1\n1\n"),
	prints(`seq 2; seq 5 -2 1; seq 3 2; seq 9223372036854775807 9223372036854775807`, "1\n2\n5\n3\n1\n9223372036854775807\n"),
	prints(`echo a >f; echo b | cat -n f -`, "     1\ta\n     2\tb\n"),
	prints(`seq 20 >f; head -2 f; head -c3 f; head -n 0 f; tail -n2 f; tail -n +20 f; tail -c 3 f; tail -c +49 f`, "1\n2\n1\n219\n20\n20\n20\n20\n"),
	prints(`echo 1 >a; echo 2 >b; head a b`, "==> a <==\n1\n\n==> b <==\n2\n"),
	prints(`yes | head -n 2; head -c 1K /dev/zero | wc -c`, "y\ny\n1024\n"),
	prints(`printf 'a b\n c' | wc; seq 3 >f; wc -l f`, "      1       3       6\n3 f\n"),
	prints(`echo a | tee f g; echo b | tee -a f >/dev/null; cat f g`, "a\na\nb\na\n"),
	prints(`seq 12 >f; grep -c 1 f; grep -n '^1[01]$' f; grep -vE '^.$|0' f; grep -x -e 2 -e 3 f`, "4\n10:10\n11:11\n11\n12\n2\n3\n"),
	prints(`echo 'a+b (c) ab' >f; grep -o 'a+b' f; grep -o 'x\|(c)' f; grep -oiw AB f; grep -cF . f; echo $?`, "a+b\n(c)\nab\n0\n1\n"),
	prints(`mkdir -p d/e; echo key >d/e/f; grep -r key; grep -rl key d; grep -q key d/e/f absent; echo $?`, "d/e/f:key\nd/e/f\n0\n"),
	prints(`dd if=/dev/zero of=f bs=1K count=3 status=none; wc -c <f; printf abcdef | dd bs=2 skip=1 count=1 status=none`, "3072\ncd"),
	prints(`printf abcd >f; printf X | dd of=f bs=1 seek=1 conv=notrunc status=none; cat f`, "aXcd"),
	prints(`mkdir -p d/e; touch d/.h d/f; ls d; ls -A d; ls -dF d; ls -r d; ls -R d`, "e\nf\n.h\ne\nf\nd/\nf\ne\nd:\ne\nf\n\nd/e:\n"),
	prints(`m() { chmod $1 f; ls -l f | head -c 10; echo; }; umask 022; touch f; m 640; m u+x,o=r; m -x; m +w; m a=X`,
		"-rw-r-----\n-rwxr--r--\n-rw-r--r--\n-rw-r--r--\n----------\n"),
	prints(`mkdir -m 1770 d; ls -ld d | head -c 10; touch d/f; chmod -R go=rX d; ls -l d/f | head -c 10`, "drwxrwx--T-rw-r--r--"),
	prints(`mkdir d; echo x >d/f; ln -s f d/l; cp -r d e; cp d/l g; mv g e; cat e/f e/g; readlink e/l; ls`, "x\nx\nf\nd\ne\n"),
	prints(`mkdir a b; ln -s a l; ln -sfn b l; readlink l; echo x >f; ln f h; echo y >>h; cat f`, "b\nx\ny\n"),
	prints(`echo x >f; ln -f absent f 2>/dev/null; ln -f $PWD/f f 2>/dev/null; ln -sf $PWD/f f 2>/dev/null; cat f`, "x\n"),
	prints(`mkdir -p keep d/e; touch keep/f; ln -s ../keep d/l; rm -rf d absent; ls . keep`, ".:\nkeep\n\nkeep:\nf\n"),
	prints(`touch -- -f; touch -c absent; ls; rm -- -f; mkdir d; rmdir d; ls`, "-f\n"),
	prints(`date -u -d @86461 '+%F %T %s %j%%'; date -ud @0`, "1970-01-02 00:01:01 86461 002%\nThu Jan  1 00:00:00 UTC 1970\n"),
	prints(`env -i A=1 B=2 env -u A; sleep 0.01 0m; env true; env false; echo $?`, "B=2\n1\n"),
	fails(`cat absent`, 1, "cat: absent: No such file or directory"),
	fails(`cat .`, 1, "cat: .: Is a directory"),
	fails(`ls absent`, 2, "ls: cannot access 'absent': No such file or directory"),
	fails(`grep x absent`, 2, "grep: absent: No such file or directory"),
	fails(`touch no/f`, 1, "touch: cannot touch 'no/f': No such file or directory"),
	fails(`mkdir d d`, 1, "mkdir: cannot create directory 'd': File exists"),
	fails(`mkdir d; rm d`, 1, "rm: cannot remove 'd': Is a directory"),
	fails(`rm -r .`, 1, "rm: refusing to remove '.' or '..' directory: skipping '.'"),
	fails(`mkdir d; cp d e`, 1, "cp: -r not specified; omitting directory 'd'"),
	fails(`mkdir d; cp -r d d/e`, 1, "cp: cannot copy a directory, 'd', into itself, 'd/e'"),
	fails(`touch f; ln -s f l; cp f l`, 1, "cp: 'f' and 'l' are the same file"),
	fails(`touch f; ln -s x f`, 1, "ln: failed to create symbolic link 'f': File exists"),
	fails(`mv absent b`, 1, "mv: cannot stat 'absent': No such file or directory"),
	fails(`chmod 600 absent`, 1, "chmod: cannot access 'absent': No such file or directory"),
	fails(`dd if=absent`, 1, "dd: failed to open 'absent': No such file or directory"),
}

func TestCommands(t *testing.T) {
	t.Parallel()
	check(t, nil, likeGNU...)
}

// The expectations above are checked against the real thing, where it is installed.
func TestExpectationsHoldForGNU(t *testing.T) {
	t.Parallel()
	version, _ := exec.Command("ls", "--version").Output()
	if _, err := exec.LookPath("bash"); err != nil || !strings.Contains(string(version), "GNU coreutils") {
		t.Skip("needs bash and GNU coreutils")
	}
	for _, e := range likeGNU {
		cmd := exec.Command("bash", "-c", e.script)
		cmd.Dir, cmd.Env = t.TempDir(), []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C"}
		if got := finish(t, cmd); got != e.want {
			t.Errorf("%s\n GNU %#v\nwant %#v", e.script, got, e.want)
		}
	}
}

func TestIdentity(t *testing.T) {
	t.Parallel()
	host, _ := os.Hostname()
	check(t, nil,
		prints(`id -u; id -g; id | grep -c '^uid=.* gid=.* groups='`, fmt.Sprintf("%d\n%d\n1\n", os.Geteuid(), os.Getegid())),
		prints(`hostname; uname -n; uname | grep -ic `+runtime.GOOS, host+"\n"+host+"\n1\n"),
		prints(`cd /; env pwd`, "/\n"),
		fails(`kill -0 4294967295`, 1, "kill: 4294967295: not a process id"),
	)
}

func TestLinuxOnly(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("needs /proc and /dev/full")
	}
	check(t, nil,
		prints(`ps aux | grep -c "^ *$$ .* sh -c "`, "1\n"),
		fails(`echo x >/dev/full`, 1, "echo: write error: No space left on device"),
		fails(`seq 3 >/dev/full`, 1, "seq: write error: No space left on device"),
		fails(`echo x | tee /dev/full >/dev/null`, 1, "tee: /dev/full: No space left on device"),
		fails(`dd if=/dev/zero of=/dev/full count=1`, 1,
			"dd: error writing '/dev/full': No space left on device\n1+0 records in\n0+0 records out\n0 bytes copied"),
	)
}

func TestParseSize(t *testing.T) {
	for text, want := range map[string]int64{
		"0": 0, "12": 12, "1k": 1024, "2M": 2 << 20, "1GiB": 1 << 30, "3MB": 3e6,
		"": -1, "M": -1, "-1": -1, "1X": -1, "1.5M": -1, "9999999999999G": -1,
	} {
		if got, ok := parseSize(text); ok != (want >= 0) || ok && got != want {
			t.Errorf("parseSize(%q) = %d, %v", text, got, ok)
		}
	}
}
