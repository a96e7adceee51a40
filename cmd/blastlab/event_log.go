package main

import (
	"encoding/json"
	"io"

	"blastlab/engine"
	"blastlab/engine/lifecycle"
)

// maxUnwritten is how many bytes of events wait in memory for a full disk to have room.
const maxUnwritten = 4 << 20

// eventLog appends events as JSON lines. What cannot be written waits, so that
// the file has whole lines again once writing works.
type eventLog struct {
	file      io.Writer
	warn      func(format string, args ...any)
	unwritten []byte
	failing   bool
	dropped   int
}

func (l *eventLog) add(e lifecycle.Event) {
	line, _ := json.Marshal(struct {
		Format int `json:"format"`
		lifecycle.Event
	}{engine.Format, e})
	if len(l.unwritten) >= maxUnwritten {
		l.flush()
	}
	if len(l.unwritten) >= maxUnwritten {
		l.dropped++
		return
	}
	l.unwritten = append(append(l.unwritten, line...), '\n')
	l.flush()
}

func (l *eventLog) flush() {
	n, err := l.file.Write(l.unwritten)
	l.unwritten = l.unwritten[n:]
	switch {
	case err != nil && !l.failing:
		l.warn("cannot write the event log: %v; up to %s of events wait until it works again", err, engine.FormatSize(maxUnwritten))
	case err == nil && l.failing:
		l.warn("the event log works again; %d events were lost", l.dropped)
		l.dropped = 0
	}
	l.failing = err != nil
}

// close tries once more, and says if events never reached the file.
func (l *eventLog) close() {
	if l.failing {
		l.flush()
	}
	if l.failing {
		l.warn("the last events could not be written to the event log")
	}
}
