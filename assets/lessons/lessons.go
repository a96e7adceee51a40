// Package lessons holds the built-in course. Package lesson of the engine loads it.
package lessons

import (
	"embed"
	"io/fs"
)

//go:embed course/*.toml
var files embed.FS

// Course returns the course's folder, laid out as an instructor's own would be.
func Course() fs.FS {
	// Sub fails only on a malformed name.
	folder, _ := fs.Sub(files, "course")
	return folder
}
