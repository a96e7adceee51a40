package toolbox

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"
)

// jobFD is where "sh --job" reads its script: not in its arguments, which
// would show the shell's variables to every process.
const jobFD = 3

// job is a statement running in the background, as a shell of its own.
type job struct {
	script string
	done   chan struct{}
	status int // set before done is closed
}

func readJob() string {
	f := os.NewFile(jobFD, "job")
	defer f.Close()
	script, _ := io.ReadAll(f)
	return string(script)
}

func (s *shell) startJob(c *call, hc interp.HandlerContext, script, settings string, params []string) (pid int, started bool) {
	self, err := os.Executable()
	if c.fail(err, "cannot start a job") {
		return 0, false
	}
	r, w, err := os.Pipe()
	if c.fail(err, "cannot start a job") {
		return 0, false
	}
	defer w.Close()
	cmd := &exec.Cmd{
		Path: self, Args: append([]string{"sh", "--job", "--"}, params...), Env: programOf(hc, nil).env, Dir: hc.Dir,
		Stdout: hc.Stdout, Stderr: hc.Stderr, ExtraFiles: []*os.File{r},
	}
	err = cmd.Start()
	r.Close()
	if err != nil {
		c.cannotRun("sh", err)
		return 0, false
	}
	pid = cmd.Process.Pid
	j := &job{script: script, done: make(chan struct{})}
	s.mu.Lock()
	s.jobs[pid] = j
	s.mu.Unlock()
	_, _ = io.WriteString(w, s.state(hc.Env)+settings+"\n"+script) // if it has died, its status says so
	w.Close()
	_, outIsFile := hc.Stdout.(*os.File)
	_, errIsFile := hc.Stderr.(*os.File)
	if outIsFile && errIsFile {
		go j.reap(cmd.Process)
		return pid, true
	}
	// In $(...), which has to wait for the job's output anyway.
	_ = cmd.Wait()
	if cmd.ProcessState != nil {
		j.status = exitStatus(cmd.ProcessState.Sys().(syscall.WaitStatus))
	}
	close(j.done)
	return pid, true
}

// reap waits without holding a thread, as Process.Wait would. Threads count
// against a pids limit, and Go aborts when it cannot have one.
func (j *job) reap(process *os.Process) {
	defer close(j.done)
	pid := process.Pid
	_ = process.Release()
	ended := make(chan os.Signal, 1)
	signal.Notify(ended, syscall.SIGCHLD)
	defer signal.Stop(ended)
	for {
		var status syscall.WaitStatus
		if got, err := syscall.Wait4(pid, &status, syscall.WNOHANG, nil); got == pid || err != nil {
			j.status = exitStatus(status)
			return
		}
		<-ended
	}
}

// state is a script that recreates the functions and unexported variables.
func (s *shell) state(env expand.Environ) string {
	var script strings.Builder
	all := variables(env)
	all[shellPIDVar] = env.Get(shellPIDVar)
	for name, value := range all {
		switch {
		case value.ReadOnly && slices.Contains([]string{"UID", "EUID", "GID"}, name), !syntax.ValidName(name):
		case value.Kind == expand.String && !value.Exported:
			fmt.Fprintf(&script, "%s=%s\n", name, quote(value.Str))
		case value.Kind == expand.Indexed:
			words := make([]string, len(value.List))
			for i, item := range value.List {
				words[i] = quote(item)
			}
			fmt.Fprintf(&script, "%s=(%s)\n", name, strings.Join(words, " "))
		case value.Kind == expand.Associative:
			fmt.Fprintf(&script, "declare -A %s\n", name)
			for key, item := range value.Map {
				fmt.Fprintf(&script, "%s[''%s]=%s\n", name, quote(key), quote(item))
			}
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, function := range s.functions {
		script.WriteString(source(&syntax.Stmt{Cmd: function}) + "\n")
	}
	return script.String()
}

func (s *shell) currentJobs() map[int]*job {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.jobs)
}

func (s *shell) listJobs(c *call) {
	jobs := s.currentJobs()
	for _, pid := range slices.Sorted(maps.Keys(jobs)) {
		select {
		case <-jobs[pid].done:
		default:
			if c.opts.has("p") {
				c.printf("%d\n", pid)
			} else {
				c.printf("%d Running %s\n", pid, jobs[pid].script)
			}
		}
	}
}

func (s *shell) wait(ctx context.Context, c *call) {
	jobs := s.currentJobs()
	await := func(j *job) int {
		select {
		case <-j.done:
			return j.status
		case <-ctx.Done():
			return statusInterrupted
		}
	}
	if len(c.args) == 0 {
		for _, j := range jobs {
			await(j)
		}
		_ = interp.HandlerCtx(ctx).Builtin(ctx, []string{"wait"}) // jobs that eval started
	}
	for _, arg := range c.args {
		if pid, _ := strconv.Atoi(arg); jobs[pid] != nil {
			c.status = await(jobs[pid])
		} else {
			c.exitf(statusNotFound, "pid %s is not a child of this shell", arg)
		}
	}
}
