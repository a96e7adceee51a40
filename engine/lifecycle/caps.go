package lifecycle

import (
	"context"
	"fmt"

	"blastlab/engine"
	"blastlab/engine/gate"
	"blastlab/engine/harness"
)

// CapNotEnforceable is the rule that refuses a cap which cannot be put in force.
const CapNotEnforceable gate.Rule = "cap-not-enforceable"

// Under these, the probe itself could not work.
const (
	minCPUs   = 0.01
	minMemory = 32 << 20
)

// Caps are limits below those of a class or a sandbox. Zero keeps a limit as it is.
type Caps struct {
	CPUs float64
	// Memory is in bytes.
	Memory int64
}

// Resizer is an engine.Sandbox whose CPU and memory caps can be changed while
// it runs. Without it, a Call with lower Caps is refused.
type Resizer interface {
	Resize(ctx context.Context, limits engine.Limits) error
}

// within returns limits lowered to c, or a *gate.Denial.
func (c Caps) within(limits engine.Limits) (engine.Limits, error) {
	deny := func(rule gate.Rule, format string, args ...any) (engine.Limits, error) {
		return limits, &gate.Denial{Rule: rule, Reason: fmt.Sprintf(format, args...)}
	}
	switch {
	case c.CPUs != 0 && !(c.CPUs >= minCPUs):
		return deny(CapNotEnforceable, "%v CPUs is below the least cap, %v", c.CPUs, minCPUs)
	case c.Memory != 0 && c.Memory < minMemory:
		return deny(CapNotEnforceable, "%s of memory is below the least cap, %s", engine.FormatSize(c.Memory), engine.FormatSize(minMemory))
	case limits.CPUs > 0 && c.CPUs > limits.CPUs:
		return deny(harness.OverCap, "%v CPUs were asked for, and the most allowed is %v", c.CPUs, limits.CPUs)
	case limits.Memory > 0 && c.Memory > limits.Memory:
		return deny(harness.OverCap, "%s of memory was asked for, and the most allowed is %s", engine.FormatSize(c.Memory), engine.FormatSize(limits.Memory))
	}
	if c.CPUs != 0 {
		limits.CPUs = c.CPUs
	}
	if c.Memory != 0 && c.Memory != limits.Memory {
		// Swap would let a command pass the cap that was asked for.
		limits.Memory, limits.MemorySwap = c.Memory, c.Memory
	}
	return limits, nil
}

// resize changes the caps in force. They stay until a call needs others, so a
// run of calls with the same caps pays for it once.
func (s *Sandbox) resize(current *instance, limits engine.Limits) error {
	resizer, ok := current.box.Sandbox().(Resizer)
	if !ok {
		return &gate.Denial{Rule: CapNotEnforceable, Reason: fmt.Sprintf(
			"provider %s cannot change the caps of a running sandbox; ask for them when it is created", s.m.provider.Info().ID)}
	}
	ctx, cancel := context.WithTimeout(s.life, providerTimeout)
	defer cancel()
	err := resizer.Resize(ctx, limits)
	s.mu.Lock()
	defer s.mu.Unlock()
	current.limits = limits
	if err != nil {
		// Some of it may have been applied, so the next call sets all again.
		current.limits = engine.Limits{}
		return &gate.Denial{Rule: CapNotEnforceable, Reason: "the caps could not be set: " + err.Error()}
	}
	return nil
}
