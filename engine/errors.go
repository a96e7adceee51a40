package engine

import (
	"fmt"

	"blastlab/engine/text"
)

// InputError reports something the user asked for that cannot be done as asked.
type InputError struct {
	Cause string
	Cure  string
}

func (e *InputError) Error() string { return withCure(e.Cause, e.Cure) }

// UnavailableError reports a provider that cannot run on this machine now.
type UnavailableError struct {
	Provider string
	Cause    string
	Cure     string
}

func (e *UnavailableError) Error() string {
	return withCure(fmt.Sprintf("provider %s is unavailable: %s", e.Provider, e.Cause), e.Cure)
}

func withCure(cause, cure string) string {
	if cure == "" {
		return cause
	}
	return cause + "; " + cure
}

// Unknown reports a name of the given kind ("flag", "scenario") that is not
// among the known ones, and suggests the nearest.
func Unknown(kind, name string, known []string) *InputError {
	cure := fmt.Sprintf("`blastlab list %ss` shows them all", kind)
	if near := text.Suggest(name, known); near != "" {
		cure = fmt.Sprintf("did you mean %q? %s", near, cure)
	}
	return &InputError{Cause: fmt.Sprintf("unknown %s %q", kind, name), Cure: cure}
}
