package wire

import (
	"io"

	"blastlab/engine/internal/manifest"
)

// WriteChanges is the probe's side of OpChanges: it writes how dir differs from the list that the engine uploads.
func WriteChanges(w io.Writer, dir string, known io.Reader) error {
	return manifest.WriteChanges(w, dir, known)
}
