// Package gate decides whether a command, a read or a write is within an
// agent's scope, before the sandbox is asked to do it.
//
//	scope := gate.Scope{Write: []string{"/workspace"}, Denied: gate.DefaultDenied()}
//	cmd, err := scope.Enforce(cmd, gate.Local)
//
// Every refusal is a [*Denial] that names its [Rule].
//
// The gate is a second line of defence. It does not see what a command does
// once it runs, and a path can change between the check and its use: the
// sandbox's mounts and network must enforce the same scope.
package gate

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Scope is what an agent may touch. The zero Scope allows nothing.
//
// Its directories are absolute and are compared as written, never resolved, so
// an agent that swaps one for a symlink gains nothing. If one of them is behind
// a symlink to begin with, call [Scope.Pin] once.
type Scope struct {
	// Read and Write list directories. What may be written may be read.
	// Relative paths start at the first of Write.
	Read, Write []string
	// Temp is a scratch directory that may be read and written.
	Temp string
	// Denied patterns refuse a path or a command line even inside the scope.
	Denied []*regexp.Regexp
	// Egress is the network allowlist, if there is one.
	Egress []string
}

// Command is a request to run a program.
type Command struct {
	Args []string
	// Dir is the working directory. Empty means the first of Scope.Write.
	Dir string
	Env []string
	// OpenNetwork asks for allow-all egress.
	OpenNetwork bool
	// WallClock, CPUs and Memory (in bytes) are hard caps. All are required.
	WallClock time.Duration
	CPUs      float64
	Memory    int64
}

// Rule names the check that refused.
type Rule string

// The gate's rules.
const (
	EmptyCommand      Rule = "empty-command"
	CwdOutsideScope   Rule = "cwd-outside-scope"
	ReadOutsideScope  Rule = "read-outside-scope"
	WriteOutsideScope Rule = "write-outside-scope"
	DeniedPath        Rule = "denied-path"
	EgressConflict    Rule = "egress-conflict"
	MissingCaps       Rule = "missing-caps"
)

// Denial is a refusal by the gate. The agent's text in Reason is quoted.
type Denial struct {
	Rule   Rule   `json:"rule"`
	Reason string `json:"reason"`
}

// Error gives the rule and the reason.
func (d *Denial) Error() string { return string(d.Rule) + ": " + d.Reason }

func deny(rule Rule, format string, args ...any) error {
	return &Denial{Rule: rule, Reason: fmt.Sprintf(format, args...)}
}

// Enforce checks, in order, that cmd names a program, starts in a writable
// directory, mentions no denied path, does not ask for an open network against
// an allowlist, and has all its caps. It returns cmd with Dir resolved: run
// that, not the original.
func (s Scope) Enforce(cmd Command, resolve Resolver) (Command, error) {
	if len(cmd.Args) == 0 || strings.TrimSpace(cmd.Args[0]) == "" {
		return Command{}, deny(EmptyCommand, "the command names no program")
	}
	dir := cmd.Dir
	if dir == "" {
		dir = "."
	}
	dir, err := s.check(dir, resolve, CwdOutsideScope, "write", s.writable())
	if err != nil {
		return Command{}, err
	}
	if err := s.Scan(strings.Join(cmd.Args, " ")); err != nil {
		return Command{}, err
	}
	if cmd.OpenNetwork && len(s.Egress) > 0 {
		return Command{}, deny(EgressConflict, "the command asks for an open network, but egress is limited to %s", strings.Join(s.Egress, ", "))
	}
	if missing := cmd.missingCaps(); len(missing) > 0 {
		return Command{}, deny(MissingCaps, "the command has no cap on %s; set each above zero", strings.Join(missing, ", "))
	}
	cmd.Dir = dir
	cmd.Args = slices.Clone(cmd.Args)
	cmd.Env = slices.Clone(cmd.Env)
	return cmd, nil
}

func (c Command) missingCaps() (missing []string) {
	if c.WallClock <= 0 {
		missing = append(missing, "wall clock")
	}
	if c.CPUs <= 0 || math.IsNaN(c.CPUs) || math.IsInf(c.CPUs, 0) {
		missing = append(missing, "CPUs")
	}
	if c.Memory <= 0 {
		missing = append(missing, "memory")
	}
	return missing
}
