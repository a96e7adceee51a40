// Package assets holds the data that is built into blastlab.
package assets

import (
	"embed"
	"io/fs"
)

//go:embed profiles/*.toml
var profiles embed.FS

// Profiles returns the built-in profiles, one TOML file each.
func Profiles() fs.FS {
	// Sub fails only on a malformed name.
	folder, _ := fs.Sub(profiles, "profiles")
	return folder
}
