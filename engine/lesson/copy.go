package lesson

import (
	"fmt"
	"io/fs"
	"os"

	"blastlab/engine"
)

// Copy writes a course's files into a new or empty folder, for an instructor to edit.
func Copy(course fs.FS, dir string) error {
	const cure = "name a folder that is new or empty"
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return &engine.InputError{Cause: fmt.Sprintf("%q already holds files", dir), Cure: cure}
	}
	if err := os.CopyFS(dir, course); err != nil {
		return &engine.InputError{Cause: fmt.Sprintf("cannot copy the lessons to %q: %v", dir, err), Cure: cure}
	}
	return nil
}
