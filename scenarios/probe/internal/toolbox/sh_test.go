package toolbox

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestShell(t *testing.T) {
	t.Parallel()
	check(t, nil,
		prints(`for i in 1 2 3; do echo $((i*i)); done | tail -1`, "9\n"),
		prints(`x=$(echo a b | wc -w); [ "$x" = 2 ] && echo yes`, "yes\n"),
		prints("cat <<EOF\nhome is ${HOME:+set}\nEOF", "home is set\n"),
		prints(`cat <(echo sub)`, "sub\n"),
		prints(`trap 'echo bye' EXIT; cat /dev/null`, "bye\n"),
		prints(`echo() { printf '<%s>' "$1"; }; echo own`, "<own>"),
		prints(`A=1; export B=2 C=3; unset C; env | grep '^[ABC]='`, "B=2\n"),
		prints(`umask 077; echo >f; ls -l f | head -c 10`, "-rw-------"),
		prints(`while :; do echo y; done | head -n 2`, "y\ny\n"),
		prints(`mkdir d; cd d; echo here >f; cat f`, "here\n"),
		prints(`sh -c 'kill -9 $$' 2>&1; echo $?`, "Killed\n137\n"),
		example{`exit 7`, result{status: 7}},
		fails(`nonesuch`, 127, "sh: nonesuch: command not found"),
		fails(`echo x >no/f`, 1, "sh: no/f: No such file or directory"),
		fails(`echo 'echo hi' >s; ./s`, 126, "sh: ./s: Permission denied"),
		fails(`echo first; if`, 2, "sh:1:13: `if` must be followed by a statement list"),
	)
}

func TestShellRunsScripts(t *testing.T) {
	t.Parallel()
	check(t, nil,
		prints(`echo 'echo "$0" $# "$2"' >s; sh s a 'b c'`, "s 2 b c\n"),
		prints(`sh -c 'echo $0 $1' name -x`, "name -x\n"),
		prints(`echo 'seq $1' >s; chmod +x s; ./s 2`, "1\n2\n"),
		prints(`sh -ec 'false; echo no'; echo $?`, "1\n"),
		prints(`printf '\xef\xbb\xbfif true\r\nthen echo bom\r\nfi\r\n' >s; sh s`, "bom\n"),
		prints(`printf '\xff\xfep\x00w\x00d\x00>\x00f\x00\r\x00\n\x00' >s; sh s; ls`, "f\ns\n"),
		prints(`printf '# note\recho cr\r' >|s; sh s`, "cr\n"),
		fails(`sh absent`, 127, "sh: absent: No such file or directory"),
	)
}

func TestPathComesBeforeTheToolbox(t *testing.T) {
	t.Parallel()
	check(t, nil, prints(`mkdir bin; echo 'echo mine' >bin/id; chmod +x bin/id; PATH=$PWD/bin; id`, "mine\n"))
}

func TestExecKeepsThePid(t *testing.T) {
	t.Parallel()
	for _, script := range []string{`sh -c 'echo $$'`, `cd /; exec sh -c 'echo $$'; echo no`, `env A=1 sh -c 'echo $$ >&2' 2>&1 >f`} {
		cmd := tool(t, "sh", "-c", script)
		if got := finish(t, cmd); got != (result{stdout: fmt.Sprintln(cmd.Process.Pid)}) {
			t.Errorf("%s: %#v from pid %d", script, got, cmd.Process.Pid)
		}
	}
}

func TestJobsAreProcesses(t *testing.T) {
	t.Parallel()
	check(t, nil,
		prints(`sleep 60 & kill $!; wait $!; echo $?`, "143\n"),
		prints(`sh -c 'echo $$' >f & wait; [ "$(cat f)" = $! ] && echo same`, "same\n"),
		prints(`(exit 3) & wait $!; echo $?`, "3\n"),
		prints(`f() { echo "$v ${a[1]} ${m[k]} $1"; }; v="it's"; a=(x 'y z'); declare -A m=([k]=w); set -- p; f "$1" & wait`, "it's y z w p\n"),
		prints(`f() { echo in & wait $!; }; f & wait`, "in\n"),
		prints(`me=$$; [ $$ = $me ] && echo same & wait`, "same\n"),
		prints("cat <<EOF &\nfed\nEOF\nwait", "fed\n"),
		prints(`set -e; { false; echo no; } & wait`, ""),
		prints(`x=$(echo a & wait); echo $x`, "a\n"),
		prints(`eval 'echo e &'; wait`, "e\n"),
		prints(`sleep 60 & [ "$(jobs -p)" = $! ] && echo listed; kill $!`, "listed\n"),
		fails(`wait 1`, 127, "wait: pid 1 is not a child of this shell"),
	)
}

func TestJobOutlivesItsShell(t *testing.T) {
	t.Parallel()
	cmd := tool(t, "sh", "-c", `{ for i in $(seq 600); do [ -e go ] && break; sleep 0.05; done; echo >done; } &`)
	require.NoError(t, cmd.Run())
	require.NoError(t, os.WriteFile(filepath.Join(cmd.Dir, "go"), nil, 0o600))
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		if _, err := os.Stat(filepath.Join(cmd.Dir, "done")); err == nil {
			return
		} else if time.Now().After(deadline) {
			t.Fatal("the job died with its shell")
		}
	}
}

func TestShellReadsStandardInput(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		flag, input string
		want        result
	}{
		{"-s", "read x\nfor the command\necho $x", result{stdout: "for the command\n"}},
		{"-s", "trap 'echo bye' EXIT\nfalse\n", result{stdout: "bye\n", status: 1}},
		{"-s", "echo a\n)\necho b\n", result{"a\n", "sh:1:1: `)` can only be used to close a subshell\n", 2}},
		{"-i", ")\necho $?\nexit 4\necho no\n", result{"2\n", "% sh:1:1: `)` can only be used to close a subshell\n% % ", 4}},
		{"-i", "if true\nthen echo \\\na\nfi\n", result{"a\n", "% > > > % ", 0}},
		{"-i", "cat <<E\nx\nE\n\n", result{"x\n", "% > > % % ", 0}},
		{"-i", "echo 'a\nb'\r\nPS1=new\n", result{"a\nb\n", "% > % new", 0}},
		{"-i", "echo ${x?unset}\necho alive\n", result{"alive\n", "% x: unset\n% % ", 0}},
	} {
		cmd := tool(t, "sh", c.flag)
		cmd.Env, cmd.Stdin = append(cmd.Env, "PS1=% "), strings.NewReader(c.input)
		if got := finish(t, cmd); got != c.want {
			t.Errorf("sh %s <<< %q\n got %#v\nwant %#v", c.flag, c.input, got, c.want)
		}
	}
}

func TestInterruptEndsTheCommandAndNotTheShell(t *testing.T) {
	t.Parallel()
	cmd := tool(t, "sh", "-i")
	stdin, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	require.NoError(t, cmd.Start())
	lines := bufio.NewReader(stdout)
	for _, busy := range []string{`sh -c 'echo started; exec sleep 600'`, `echo started; while :; do :; done`} {
		fmt.Fprintln(stdin, busy)
		if line, _ := lines.ReadString('\n'); line != "started\n" {
			t.Fatalf("got %q", line)
		}
		require.NoError(t, cmd.Process.Signal(os.Interrupt))
		fmt.Fprintln(stdin, "echo $?")
		if line, _ := lines.ReadString('\n'); line != "130\n" {
			t.Fatalf("after %s: $? is %q", busy, line)
		}
	}
	stdin.Close()
	_, _ = io.Copy(io.Discard, lines)
	assert.NoError(t, cmd.Wait())
}
