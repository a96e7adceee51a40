package vm

import (
	"errors"
	"io"
	"strconv"
	"strings"
	"sync"
)

// errBadTimer is a boot that is worth trying again. An emulated guest measures
// its timer once, for a tenth of a second. If the host is busy just then, it is
// left with no timer or a wild one, and would hang or enforce no CPU quota.
var errBadTimer = errors.New("the host was too busy for the guest to measure its timer")

const (
	// busMHz is the true rate of that timer. Within a factor of two it serves.
	busMHz = 1000
	// bootLogSize is how much of the console is taken for the boot log.
	bootLogSize = 64 << 10
	quotedSize  = 400
)

// console is a guest's serial line, which watches the boot log go by.
type console struct {
	io.ReadWriteCloser

	mu  sync.Mutex
	log []byte
	// booted is true once the line may carry a sandbox's data, which is not ours to read.
	booted bool
}

func (c *console) Read(p []byte) (int, error) {
	n, err := c.ReadWriteCloser.Read(p)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.booted || len(c.log) >= bootLogSize {
		return n, err
	}
	c.log = append(c.log, p[:n]...)
	// The kernel's lines are short, so one that matters ends in what is new.
	if hasBadTimer(string(c.log[max(0, len(c.log)-n-quotedSize):])) {
		c.booted = true
		return 0, errBadTimer
	}
	return n, err
}

func hasBadTimer(log string) bool {
	_, rest, _ := strings.Cut(log, "host bus clock speed is ")
	megahertz, _, whole := strings.Cut(rest, ".")
	if rate, err := strconv.Atoi(megahertz); err == nil && whole {
		return rate < busMHz/2 || rate > busMHz*2
	}
	return strings.Contains(log, "disabling apic timer")
}

// stopWatching returns the last of the boot log.
func (c *console) stopWatching() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.booted = true
	return strings.TrimSpace(string(c.log[max(0, len(c.log)-quotedSize):]))
}
