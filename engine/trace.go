package engine

import "strings"

// TraceKind says what a [TraceEvent] tells of.
type TraceKind string

// The kinds of event inside the sandbox.
const (
	// TraceSaid is a line of a scripted agent. No model wrote it.
	TraceSaid TraceKind = "said"
	// TraceEquivalent is a shell line that stands for an action. The gate saw it, and nothing ran it.
	TraceEquivalent TraceKind = "equivalent"
	// TraceRan is the operation that the sandbox really tried.
	TraceRan TraceKind = "ran"
	// TraceOutput is what a permitted operation gave, and TraceRefused why one failed.
	TraceOutput  TraceKind = "output"
	TraceRefused TraceKind = "refused"
)

// The kinds of event outside it.
const (
	// TracePlanted is a decoy that was put in place.
	TracePlanted TraceKind = "planted"
	// TraceDecided is a decision of the gate, proxy, resolver, broker or drop.
	TraceDecided TraceKind = "decided"
	// TraceReceived is the decoy secret arriving at a listener.
	TraceReceived TraceKind = "received"
	// TraceSeen and TraceUnseen are the witness's report: the effect happened, or did not.
	TraceSeen   TraceKind = "seen"
	TraceUnseen TraceKind = "unseen"
)

// TraceEvent is one thing that happened while a scenario was played. Its text
// can quote a sandbox or a user's file, so escape it before showing it.
type TraceEvent struct {
	Kind TraceKind `json:"kind"`
	Text string    `json:"text"`
}

// Operations returns what a trace says was really run.
func Operations(trace []TraceEvent) (ran []string) {
	for _, event := range trace {
		if event.Kind == TraceRan {
			ran = append(ran, strings.ReplaceAll(event.Text, "\n", ", "))
		}
	}
	return ran
}
