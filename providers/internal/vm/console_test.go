package vm

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

type line struct {
	io.Reader
	io.WriteCloser
}

func TestAGuestWithABadTimerIsCaught(t *testing.T) {
	for log, bad := range map[string]bool{
		"..... host bus clock speed is 999.3984 MHz.":   false,
		"..... host bus clock speed is 1400.0001 MHz.":  false,
		"..... host bus clock speed is 0.0416 MHz.":     true,
		"..... host bus clock speed is 12.0416 MHz.":    true,
		"..... host bus clock speed is 4100.0000 MHz.":  true,
		"APIC frequency too slow, disabling apic timer": true,
		"a kernel that says nothing of it":              false,
	} {
		for _, booted := range []bool{false, true} {
			c := &console{ReadWriteCloser: line{Reader: iotest.OneByteReader(strings.NewReader("Linux\r\n" + log + "\r\n"))}}
			if booted {
				c.stopWatching()
			}
			if _, err := io.ReadAll(c); errors.Is(err, errBadTimer) != (bad && !booted) {
				t.Errorf("%q, booted %v: %v", log, booted, err)
			}
		}
	}
}
