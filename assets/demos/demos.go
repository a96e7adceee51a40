// Package demos holds the built-in presenter's script. Package demo of the engine reads it.
package demos

import _ "embed" // for the script

//go:embed shrink.toml
var shrink string

// Script returns the script's TOML.
func Script() string { return shrink }
