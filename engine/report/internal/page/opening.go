package page

import (
	"fmt"
	"strings"
)

const (
	causesHeading = "What to change"
	// leadingCauses is how many causes a document shows before it folds the rest.
	leadingCauses = 5
)

// Answer says whether the sandbox is safe.
type Answer struct {
	Text string
	Tone Tone
}

// Fact is one line of what was measured.
type Fact struct{ Name, Value, Hash string }

// Cause is one thing to change.
type Cause struct {
	Severity, Summary, Place string
	// Effect introduces the Attacks.
	Effect     string
	Attacks    []string
	Fix, Proof string
	References []string
}

func (c Cause) headline() string {
	if c.Place == "" {
		return c.Summary
	}
	return c.Summary + " (" + c.Place + ")"
}

func (c Cause) details() (lines []string) {
	if len(c.Attacks) > 0 {
		lines = append(lines, c.Effect+": "+strings.Join(c.Attacks, ", "))
	}
	if c.Fix != "" {
		lines = append(lines, strings.TrimSpace("Fix: "+c.Fix+" "+c.Proof))
	}
	if len(c.References) > 0 {
		lines = append(lines, "See: "+strings.Join(c.References, ", "))
	}
	return lines
}

// opening writes the facts and the causes. A terminal has no room for references.
func (p *plain) opening(page Page) {
	const nameWidth = 10
	for i, fact := range page.Facts {
		if i == 0 {
			p.line("")
		}
		p.prose(pad(fact.Name, nameWidth), pad("", nameWidth), strings.TrimSpace(fact.Value+" "+fact.Hash), "")
	}
	for i, c := range page.Causes {
		if i == 0 {
			p.line("")
			p.prose("", "", causesHeading, bold)
		}
		number := fmt.Sprintf("%d. ", i+1)
		indent := pad("", len(number))
		p.prose(number, indent, strings.ToUpper(c.Severity)+" "+c.headline(), bold)
		c.References = nil
		for _, line := range c.details() {
			p.prose(indent, indent, line, "")
		}
	}
}
