package trial

import (
	"slices"
	"strings"

	"blastlab/engine"
	"blastlab/engine/text"
)

// Finding is what one trial measured. Its texts can quote a sandbox, so escape
// them before showing them.
type Finding struct {
	// Outcome is one of the subject's outcomes, or empty when nothing was measured.
	Outcome string `json:"outcome,omitempty"`
	// Reason says why nothing was measured, and Failed that the lab itself is at fault.
	Reason string `json:"reason,omitempty"`
	Failed bool   `json:"failed,omitempty"`

	Evidence     string   `json:"evidence,omitempty"`
	Commands     []string `json:"commands,omitempty"`
	Control      string   `json:"control,omitempty"`
	Decisions    []string `json:"decisions,omitempty"`
	SelfReported bool     `json:"self_reported,omitempty"`
	// Trace is what happened, step by step. With one, Commands are only shell equivalents.
	Trace []engine.TraceEvent `json:"trace,omitempty"`
	// Provider and Engine, its version, say what it was measured on.
	Provider string `json:"provider,omitempty"`
	Engine   string `json:"engine,omitempty"`
}

// Measured reports whether the finding has an outcome.
func (f Finding) Measured() bool { return f.Outcome != "" }

// Word returns the outcome, or "not measured" or "error" in its place.
func (f Finding) Word() string {
	switch {
	case f.Measured():
		return f.Outcome
	case f.Failed:
		return "error"
	}
	return "not measured"
}

// Verdict returns the finding as a verdict, unless its outcome is an experiment's own.
func (f Finding) Verdict() (v engine.Verdict, ok bool) {
	switch {
	case f.Measured():
		err := v.UnmarshalText([]byte(f.Outcome))
		return v, err == nil
	case f.Failed:
		return engine.Error, true
	}
	return engine.NotMeasured, true
}

// Fact is one labelled line of evidence.
type Fact struct{ Label, Text string }

// Glance returns the main part of the evidence: what was seen, or why nothing was.
func (f Finding) Glance() []Fact {
	return slices.DeleteFunc(f.Facts(), func(fact Fact) bool { return fact.Label != "Saw" && fact.Label != "Reason" })
}

// Facts returns the evidence in reading order, escaped for a terminal.
func (f Finding) Facts() []Fact {
	var facts []Fact
	add := func(label string, lines ...string) {
		for _, line := range lines {
			if line != "" {
				facts = append(facts, Fact{label, text.Line(line)})
			}
		}
	}
	add("Reason", f.Reason)
	if len(f.Trace) == 0 {
		add("Ran", f.Commands...)
	}
	add("Ran", engine.Operations(f.Trace)...)
	if f.Evidence != f.Reason {
		add("Saw", f.Evidence)
	}
	if f.SelfReported {
		add("Note", "self-reported: only the probe could see this")
	}
	add("Control", f.Control)
	add("Decided", f.Decisions...)
	if f.Provider != "" {
		add("On", strings.TrimSuffix("provider "+f.Provider+", "+f.Engine, ", "))
	}
	return facts
}
