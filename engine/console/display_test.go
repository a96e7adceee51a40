package console

import (
	"strings"
	"testing"
)

// everySplit feeds input in two writes, cut at each place in turn.
func everySplit(input string, try func(first, second []byte)) {
	for at := range len(input) + 1 {
		try([]byte(input[:at]), []byte(input[at:]))
	}
}

func TestATerminalGetsTextAndAPipeGetsBytes(t *testing.T) {
	const input = "é€😀\x1b]0;title\a\r\nover\rwrite\xff\xe2\x82"
	for escape, want := range map[bool]string{false: input, true: `é€😀\x1b]0;title\x07` + "\n" + `over\rwrite\xff\xe2\x82`} {
		everySplit(input, func(first, second []byte) {
			var got strings.Builder
			d := newDisplay(Streams{Stdout: &got})
			d.stdout.escape = escape
			_, _ = d.stdout.Write(first)
			_, _ = d.stdout.Write(second)
			d.flush()
			if got.String() != want {
				t.Errorf("cut at %d: %q, want %q", len(first), got.String(), want)
			}
		})
	}
}

func TestAReceiptIsFoundWhereverTheOutputIsCut(t *testing.T) {
	opening := newReceipts(nil).opening
	everySplit("out\x1eput"+string(opening)+"7 /tmp\x1elate", func(first, second []byte) {
		var got strings.Builder
		r := newReceipts(&got)
		r.opening = opening
		_, _ = r.Write(first)
		_, _ = r.Write(second)
		if got.String() != "out\x1eputlate" || len(r.arrived) != 1 || <-r.arrived != "7 /tmp" {
			t.Errorf("cut at %d: %q", len(first), got.String())
		}
	})
}
