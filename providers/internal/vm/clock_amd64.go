package vm

import (
	"fmt"
	"sync"
	"time"
)

func readTSC() uint64

// ClockArguments returns the kernel arguments that an emulated guest needs for
// its clock. It reads the host's time-stamp counter, but is too slow to measure
// the counter's rate, and hangs trying. They also have it print the rate it
// finds for its timer, which the console checks.
func ClockArguments() string { return clockArguments() }

var clockArguments = sync.OnceValue(func() string {
	startTicks, start := sampleTSC()
	time.Sleep(20 * time.Millisecond)
	endTicks, end := sampleTSC()
	kilohertz := float64(endTicks-startTicks) / end.Sub(start).Seconds() / 1000
	return fmt.Sprintf("tsc_early_khz=%.0f tsc=reliable no_timer_check apic=verbose loglevel=5", kilohertz)
})

// sampleTSC keeps the quickest of several readings, which was not interrupted.
func sampleTSC() (ticks uint64, at time.Time) {
	quickest := time.Hour
	for range 20 {
		before := time.Now()
		reading := readTSC()
		if took := time.Since(before); took < quickest {
			quickest = took
			ticks = reading
			at = before
		}
	}
	return ticks, at
}
