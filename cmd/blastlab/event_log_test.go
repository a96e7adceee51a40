package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"blastlab/engine/lifecycle"
)

// smallDisk takes what fits, as a real one does.
type smallDisk struct {
	bytes.Buffer
	size int
}

func (d *smallDisk) Write(p []byte) (int, error) {
	n, _ := d.Buffer.Write(p[:min(len(p), d.size-d.Len())])
	if n < len(p) {
		return n, syscall.ENOSPC
	}
	return n, nil
}

func TestTheEventLogResumesAfterAFullDisk(t *testing.T) {
	for _, whileFull := range []int{10, 5000} {
		disk := &smallDisk{size: 1500}
		var warnings []string
		log := eventLog{file: disk, warn: func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }}
		for i := range whileFull {
			log.add(lifecycle.Event{Seq: uint64(i + 1), Text: strings.Repeat("x", 1000)})
		}
		disk.size = math.MaxInt
		log.add(lifecycle.Event{Text: "later"})
		log.close()

		var last lifecycle.Event
		written := 0
		for line := range strings.Lines(disk.String()) {
			require.NoError(t, json.Unmarshal([]byte(line), &last))
			written++
		}
		assert.Equal(t, "later", last.Text)
		assert.Equal(t, whileFull == 10, written == whileFull+1)
		require.Len(t, warnings, 2)
		assert.Contains(t, warnings[0], "no space left")
		assert.Equal(t, fmt.Sprintf("the event log works again; %d events were lost", whileFull+1-written), warnings[1])
	}
}
