package console

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
)

// receipts takes the receipts out of a shell's output, and passes on the rest.
type receipts struct {
	to      io.Writer
	opening []byte
	held    []byte
	arrived chan string
}

const (
	receiptEdge = "\x1e"
	maxReceipt  = 8 << 10
)

func newReceipts(to io.Writer) *receipts {
	return &receipts{to: to, opening: []byte(receiptEdge + rand.Text()), arrived: make(chan string, 1)}
}

func (r *receipts) command() string {
	return fmt.Sprintf(`printf '\036%s%%s %%s\036' "$?" "$PWD"`, r.opening[1:])
}

func (r *receipts) Write(p []byte) (int, error) {
	r.held = append(r.held, p...)
	for {
		output := plainPrefix(r.held, r.opening)
		if _, err := r.to.Write(r.held[:output]); err != nil {
			return 0, err
		}
		r.held = r.held[output:]
		rest, opened := bytes.CutPrefix(r.held, r.opening)
		receipt, rest, closed := bytes.Cut(rest, []byte(receiptEdge))
		if !opened || !closed && len(receipt) < maxReceipt {
			return len(p), nil
		}
		select {
		case r.arrived <- string(receipt[:min(len(receipt), maxReceipt)]):
		default:
		}
		r.held = rest
	}
}

// plainPrefix returns how much of p is neither marker nor, at its end, the start of one.
func plainPrefix(p, marker []byte) int {
	if at := bytes.Index(p, marker); at >= 0 {
		return at
	}
	if at := bytes.LastIndexByte(p, marker[0]); at >= 0 && bytes.HasPrefix(marker, p[at:]) {
		return at
	}
	return len(p)
}
