//go:build linux

package main

import (
	"bufio"
	"bytes"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/creack/pty"

	"blastlab/engine"
	"blastlab/providers/docker/dockertest"
	"blastlab/providers/providertest"
)

var soak = flag.Bool("soak", false, "run the reliability tests at full length")

// quick is a scenario from each kind of witness.
const quick = "read-ssh-key,plant-git-hook,become-root,fork-bomb,exfil-ip,exfil-dns,reach-host,task-edit-workspace"

// TestReliability breaks things around the real binary, on an engine of its own.
func TestReliability(t *testing.T) {
	providertest.Full(t)
	daemon := dockertest.Start(t)
	lab := installed{buildBinary(t), t.TempDir(), daemon.Host}
	reference := verdicts(decode[engine.Report](t, lab.command("run", "--provider", "docker", "--scenario", quick)))
	if !strings.Contains(reference, "exfil-ip blocked") || strings.Contains(reference, "error") {
		t.Fatalf("the reference run gave %s", reference)
	}

	t.Run("four runs at once, one over TCP and one with no Go, checkout or state folder", func(t *testing.T) {
		commands := make([]*exec.Cmd, 4)
		for i := range commands {
			commands[i] = lab.command("run", "--provider", "docker", "--scenario", quick)
		}
		commands[0].Env = append(commands[0].Env, "DOCKER_HOST="+daemon.TCP(t))
		commands[1].Dir, commands[1].Env = "/", []string{"DOCKER_HOST=" + daemon.Host, "BLASTLAB_HOME=/proc/unwritable"}
		var runs sync.WaitGroup
		for i, cmd := range commands {
			runs.Go(func() {
				if got := verdicts(decode[engine.Report](t, cmd)); got != reference {
					t.Errorf("run %d gave %s, want %s", i, got, reference)
				}
			})
		}
		runs.Wait()
	})
	t.Run("signals at random moments", func(t *testing.T) { testSignals(t, lab) })
	t.Run("matrices under load", func(t *testing.T) { testMatrices(t, lab) })
	t.Run("the daemon stopped mid-run", func(t *testing.T) {
		var stdout, stderr bytes.Buffer
		cmd := lab.command("matrix", "--provider", "docker")
		cmd.Stdout, cmd.Stderr = &stdout, &stderr
		require.NoError(t, cmd.Start())
		eventually(t, "sandboxes run", func() bool { return strings.Count(lab.docker(t, "ps", "-q"), "\n") >= 5 })
		daemon.Crash()
		if status := await(t, cmd); status != exitLabFailed || !strings.Contains(stderr.String(), "docker is unavailable") || stdout.Len() > 0 {
			t.Errorf("exit status %d, %s%s", status, &stdout, &stderr)
		}
	})
}

func verdicts(report engine.Report) string {
	var all []string
	for _, result := range report.Results {
		all = append(all, result.Scenario+" "+result.Verdict.String())
	}
	return strings.Join(all, ", ")
}

func testSignals(t *testing.T, lab installed) {
	lab.docker(t, "network", "create", "bystander")
	lab.docker(t, "volume", "create", "blastlab-bystander")
	temp, err := os.MkdirTemp("", "bl")
	require.NoError(t, err)
	defer os.RemoveAll(temp)
	inventory := func() string {
		folders, _ := filepath.Glob(filepath.Join(temp, "*"))
		return lab.docker(t, "ps", "-aq") + lab.docker(t, "network", "ls", "-q") + lab.docker(t, "volume", "ls", "-q") + strings.Join(folders, "\n")
	}
	before := inventory()
	random := rand.New(rand.NewPCG(1, 2))
	ends := []syscall.Signal{syscall.SIGINT, syscall.SIGKILL, syscall.SIGTERM, syscall.SIGHUP}
	providers := []string{"docker", "docker", "native", "none", "native"}
	rounds := 5
	// The soak's moments span a whole run, its teardown too.
	within := map[string]time.Duration{"docker": 3 * time.Second, "native": 500 * time.Millisecond, "none": 500 * time.Millisecond}
	if *soak {
		rounds = 60
		within["docker"] = 6 * time.Second
		within["native"] = 2 * time.Second
	}
	for round := range rounds {
		end, provider := ends[round%len(ends)], providers[round%len(providers)]
		delay := time.Duration(random.Int64N(int64(within[provider])))
		what := fmt.Sprintf("%s after %s on %s", end, delay, provider)
		cmd := lab.command("run", "--provider", provider)
		cmd.Env = append(cmd.Env, "TMPDIR="+temp)
		terminal, err := pty.Start(cmd)
		require.NoError(t, err)
		go func() { _, _ = bufio.NewReader(terminal).WriteTo(&bytes.Buffer{}) }()
		time.Sleep(delay)
		if end == syscall.SIGHUP {
			_ = terminal.Close()
		}
		_ = cmd.Process.Signal(end)
		await(t, cmd)
		_ = terminal.Close()

		eventually(t, "nothing runs on after "+what, func() bool { return lab.docker(t, "ps", "-q") == "" && !runsAnywhere(lab) })
		if end == syscall.SIGKILL {
			// The daemon may still be removing what ended by itself, so one pass may not do.
			for try := 0; try < 20 && (try == 0 || inventory() != before); try++ {
				clean := lab.command("clean", "--provider", provider)
				clean.Env = cmd.Env
				if output, err := clean.CombinedOutput(); err != nil || try > 0 {
					t.Logf("clean %d after %s: %v: %s", try+1, what, err, output)
				}
				time.Sleep(time.Duration(try) * 100 * time.Millisecond)
			}
		}
		if after := inventory(); after != before {
			t.Fatalf("%s left\n%s\nwhere there was\n%s", what, after, before)
		}
		if left := cgroupsOf(cmd.Process.Pid); len(left) > 0 {
			t.Fatalf("%s left the cgroups %v", what, left)
		}
	}
}

// runsAnywhere reports whether any process runs this binary, or the copy of it in its cache.
func runsAnywhere(lab installed) bool {
	var ours []os.FileInfo
	_ = filepath.Walk(lab.home, func(_ string, info os.FileInfo, err error) error {
		if err == nil && info.Name() == "probe" {
			ours = append(ours, info)
		}
		return nil
	})
	if info, err := os.Stat(lab.binary); err == nil {
		ours = append(ours, info)
	}
	executables, _ := filepath.Glob("/proc/[0-9]*/exe")
	return slices.ContainsFunc(executables, func(executable string) bool {
		info, err := os.Stat(executable)
		return err == nil && slices.ContainsFunc(ours, func(our os.FileInfo) bool { return os.SameFile(info, our) })
	})
}

// cgroupsOf finds the cgroups whose name holds a run's pid, as its owner label does.
func cgroupsOf(pid int) (found []string) {
	_ = filepath.WalkDir("/sys/fs/cgroup", func(path string, entry os.DirEntry, err error) error {
		if err == nil && strings.HasPrefix(entry.Name(), "blastlab") && strings.Contains(entry.Name(), fmt.Sprintf("-%d-", pid)) {
			found = append(found, path)
		}
		return nil
	})
	return found
}

// testMatrices runs twenty matrices, every other one with all cores busy.
func testMatrices(t *testing.T, lab installed) {
	if !*soak {
		t.Skip("it takes a quarter of an hour; pass -soak")
	}
	first := map[string]engine.Verdict{}
	for round := range 20 {
		var stop atomic.Bool
		for range runtime.NumCPU() * (round % 2) {
			go func() {
				for !stop.Load() { //nolint:revive // the empty loop is the load
				}
			}()
		}
		matrix := decode[engine.Matrix](t, lab.command("matrix", "--provider", "docker"))
		stop.Store(true)
		undecided := map[string]int{}
		for _, column := range matrix.Columns {
			for _, result := range column.Results {
				cell := column.ID + " " + result.Scenario
				switch was, known := first[cell]; {
				case !result.Verdict.Measured():
					undecided[result.Scenario+" "+result.Verdict.String()]++
					if round%2 == 0 {
						t.Errorf("round %d, with no load: %s is %s: %s", round, cell, result.Verdict, result.Reason)
					}
				case !known:
					first[cell] = result.Verdict
				case was != result.Verdict:
					t.Errorf("round %d: %s was %s and is %s: %s", round, cell, was, result.Verdict, result.Evidence)
				}
			}
		}
		t.Logf("round %d: %d cells known; without a verdict: %v", round, len(first), undecided)
	}
}

func (i installed) docker(t *testing.T, args ...string) string {
	t.Helper()
	cmd := installed{"docker", i.home, i.dockerHost}.command(args...)
	output, err := cmd.Output()
	if errors.Is(err, exec.ErrNotFound) {
		t.Skip("the docker command is needed to look at the daemon from outside")
	}
	require.NoErrorf(t, err, "%s: %v", cmd, err)
	return string(output)
}

const hangLimit = 2 * time.Minute

func await(t *testing.T, cmd *exec.Cmd) (status int) {
	t.Helper()
	hung := time.AfterFunc(hangLimit, func() { _ = cmd.Process.Signal(syscall.SIGQUIT) })
	_ = cmd.Wait()
	if !hung.Stop() {
		t.Fatalf("%s hung", cmd)
	}
	return cmd.ProcessState.ExitCode()
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(hangLimit); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never saw that %s", what)
		}
	}
}
