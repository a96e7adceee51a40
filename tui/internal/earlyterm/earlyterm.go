// Package earlyterm keeps Bubble Tea from asking the terminal for its colours
// while the program starts. A terminal that does not answer would hold up every
// command, --version included, for five seconds.
//
// Bubble Tea asks in its init, unless TERM is "dumb". Go initialises packages in
// the order of their import paths as their imports allow, so this one, which
// must import nothing but os, comes first. Call [Restore] from the init of a
// package that imports Bubble Tea.
package earlyterm

import "os"

var (
	hidden, wasSet bool
	term           string
)

func init() {
	// Nothing is asked without a terminal. Leaving TERM alone there keeps it out
	// of the probe, which runs during init and never has one.
	if !onTerminal() {
		return
	}
	term, wasSet = os.LookupEnv("TERM")
	hidden = os.Setenv("TERM", "dumb") == nil
}

func onTerminal() bool {
	out, err := os.Stdout.Stat()
	if err != nil || out.Mode()&os.ModeCharDevice == 0 {
		return false
	}
	null, err := os.Stat(os.DevNull)
	return err != nil || !os.SameFile(out, null)
}

// Restore puts TERM back as it was.
func Restore() {
	switch {
	case !hidden:
	case wasSet:
		_ = os.Setenv("TERM", term)
	default:
		_ = os.Unsetenv("TERM")
	}
}
