// Package cloudtest is the vendor-neutral half of a stand-in for a cloud. A
// test serves a vendor's protocol on loopback over a [Fleet], whose machines
// really run what is uploaded to them, and passes the result to [Run].
//
// Each process of a machine gets a root folder and mount, pid and network
// namespaces of its own, so it can reach neither this machine's files nor any network.
package cloudtest

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"blastlab/providers/internal/cloud"
)

// Fleet is the machines of one account.
type Fleet struct {
	dir string

	mu       sync.Mutex
	machines []*Machine
	faults   Faults
}

// Faults are ways for a Fleet to misbehave.
type Faults struct {
	// Created runs once a machine exists and before the reply is sent. The reply
	// is lost when it returns false.
	Created func() (reply bool)
	// Without names a program that machines lack.
	Without string
	// Unkillable makes the stand-in refuse to end a machine.
	Unkillable bool
	// Refusal makes the stand-in refuse a create, in these words.
	Refusal string
}

// NewFleet returns a Fleet that ends with the test.
func NewFleet(t *testing.T) *Fleet {
	f := &Fleet{dir: t.TempDir()}
	t.Cleanup(func() {
		for _, m := range f.All() {
			m.Kill()
		}
	})
	return f
}

// Inject replaces the faults.
func (f *Fleet) Inject(faults Faults) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.faults = faults
}

// Faults returns those in force.
func (f *Fleet) Faults() Faults {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.faults
}

// Create adds a machine, and says whether the stand-in is to reply.
func (f *Fleet) Create(order cloud.Request) (m *Machine, reply bool) {
	f.mu.Lock()
	faults, number := f.faults, len(f.machines)+1
	id := fmt.Sprintf("sb-%d", number)
	m = &Machine{ID: id, Number: number, Order: order, root: filepath.Join(f.dir, id)}
	m.createRoot = sync.OnceValue(func() error { return createRoot(m.root, faults.Without) })
	f.machines = append(f.machines, m)
	f.mu.Unlock()
	return m, faults.Created == nil || faults.Created()
}

// All returns every machine there has been, oldest first.
func (f *Fleet) All() []*Machine {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.machines)
}

// Living returns the living machines that have all of these labels, oldest first.
func (f *Fleet) Living(labels cloud.Labels) []*Machine {
	return slices.DeleteFunc(f.All(), func(m *Machine) bool {
		for name, value := range labels {
			if m.Order.Labels[name] != value {
				return true
			}
		}
		return m.isDead()
	})
}

// Get returns a living machine, or nil.
func (f *Fleet) Get(id string) *Machine {
	for _, m := range f.Living(nil) {
		if m.ID == id {
			return m
		}
	}
	return nil
}

// Machine is one rented machine.
type Machine struct {
	ID string
	// Number counts from 1 in the order of creation.
	Number int
	Order  cloud.Request

	root       string
	createRoot func() error

	mu        sync.Mutex
	dead      bool
	processes []*Process
}

// Process is a process on a Machine.
type Process struct {
	Stdin          io.WriteCloser
	Stdout, Stderr io.ReadCloser

	cmd    *exec.Cmd
	exited chan struct{}
}

// Wait returns the exit status.
func (p *Process) Wait() int {
	<-p.exited
	return p.cmd.ProcessState.ExitCode()
}

// WriteFile writes a file as an upload does, with no execute bit.
func (m *Machine) WriteFile(path string, content []byte) error {
	if err := m.createRoot(); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(m.root, filepath.Join("/", path)), content, 0o644)
}

// Start runs a process as root.
func (m *Machine) Start(args []string, env map[string]string) (*Process, error) {
	if err := m.createRoot(); err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.dead {
		return nil, os.ErrProcessDone
	}
	p := &Process{cmd: jailed(m.root, args), exited: make(chan struct{})}
	for name, value := range env {
		p.cmd.Env = append(p.cmd.Env, name+"="+value)
	}
	stdout, stdoutEnd := io.Pipe()
	stderr, stderrEnd := io.Pipe()
	p.Stdout = stdout
	p.cmd.Stdout = stdoutEnd
	p.Stderr = stderr
	p.cmd.Stderr = stderrEnd
	var err error
	if p.Stdin, err = p.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = p.cmd.Wait()
		_, _ = stdoutEnd.Close(), stderrEnd.Close()
		close(p.exited)
	}()
	m.processes = append(m.processes, p)
	return p, nil
}

// Kill ends the machine and all that runs on it.
func (m *Machine) Kill() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.dead = true
	for _, p := range m.processes {
		_ = p.cmd.Process.Kill()
		_, _ = p.Stdout.Close(), p.Stderr.Close()
		<-p.exited
	}
}

func (m *Machine) isDead() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.dead
}
