package app

import "blastlab/tui/internal/earlyterm"

// This package imports Bubble Tea, whose init has therefore run by now.
func init() { earlyterm.Restore() }
