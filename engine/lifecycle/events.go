package lifecycle

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"blastlab/engine/text"
)

// keptEvents is how many of the latest events are always in memory.
const keptEvents = 4096

// EventKind says what an Event records.
type EventKind string

// The kinds.
const (
	// EventState is a step of the state machine.
	EventState EventKind = "state"
	// EventCall is a command that has ended.
	EventCall       EventKind = "call"
	EventCheckpoint EventKind = "checkpoint"
	EventSnapshot   EventKind = "snapshot"
	// EventRepeat announces a step of a task that is about to run again.
	EventRepeat EventKind = "repeat"
	// EventDecision comes from the gate, the proxy or another of the sandbox's controls.
	EventDecision EventKind = "decision"
	EventNote     EventKind = "note"
)

// Event is one entry of the manager's log.
type Event struct {
	// Seq counts from 1, with no gaps.
	Seq  uint64    `json:"seq"`
	Time time.Time `json:"time"`
	Kind EventKind `json:"kind"`
	// Sandbox is empty for the manager's own notes, and Tenant for a sandbox in a pool.
	Sandbox string `json:"sandbox,omitempty"`
	Tenant  string `json:"tenant,omitempty"`
	// From and To are set for EventState.
	From State `json:"from,omitempty"`
	To   State `json:"to,omitempty"`
	// Text says why or what, on one line that is safe to print.
	Text string `json:"text"`
}

// String gives the event on one line, without its time.
func (e Event) String() string {
	what := string(e.Kind)
	if e.Kind == EventState {
		what = string(e.To)
	}
	if e.Text != "" {
		what = fmt.Sprintf("%-10s %s", what, e.Text)
	}
	if e.Sandbox == "" {
		return what
	}
	return e.Sandbox + " " + what
}

type eventLog struct {
	mu     sync.Mutex
	events []Event
	last   uint64
	// grown is closed, and replaced, at each event.
	grown  chan struct{}
	closed bool
	sink   func(Event)
}

func (l *eventLog) add(e Event) {
	const maxText = 1024
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return
	}
	l.last++
	e.Seq = l.last
	e.Time = time.Now()
	e.Text = text.Line(e.Text[:min(len(e.Text), maxText)])
	if len(l.events) == 2*keptEvents {
		l.events = slices.Clone(l.events[keptEvents:])
	}
	l.events = append(l.events, e)
	close(l.grown)
	l.grown = make(chan struct{})
	if l.sink != nil {
		l.sink(e)
	}
}

func (l *eventLog) after(seq uint64) (events []Event, grown <-chan struct{}, closed bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	newer := min(l.last-min(seq, l.last), uint64(len(l.events)))
	return slices.Clone(l.events[len(l.events)-int(newer):]), l.grown, l.closed
}

func (l *eventLog) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	close(l.grown)
}

// Events returns the log so far, oldest first: at least its last 4,096 entries.
func (m *Manager) Events() []Event {
	events, _, _ := m.log.after(0)
	return events
}

// Subscribe sends the log so far and then each new event, until ctx ends or the
// manager is closed. A slow reader delays nobody; one that falls thousands of
// events behind sees a gap in Seq.
func (m *Manager) Subscribe(ctx context.Context) <-chan Event {
	out := make(chan Event)
	go func() {
		defer close(out)
		for seen := uint64(0); ; {
			events, grown, closed := m.log.after(seen)
			for _, e := range events {
				select {
				case out <- e:
					seen = e.Seq
				case <-ctx.Done():
					return
				}
			}
			if closed {
				return
			}
			select {
			case <-grown:
			case <-ctx.Done():
				return
			}
		}
	}()
	return out
}
