package lesson

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"blastlab/engine"
)

const copyCure = "name a folder that is new or empty"

// Copy writes a course's files into a new or empty folder, for an instructor to edit.
func Copy(course fs.FS, dir string) error {
	if err := checkEmpty(dir); err != nil {
		return err
	}
	if err := os.CopyFS(dir, course); err != nil {
		return &engine.InputError{Cause: fmt.Sprintf("cannot copy the lessons to %q: %v", dir, err), Cure: copyCure}
	}
	return nil
}

func checkEmpty(dir string) error {
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return &engine.InputError{Cause: fmt.Sprintf("%q already holds files", dir), Cure: copyCure}
	}
	return nil
}

// CheckOutside refuses a copy into the course's own folder, which would copy itself without end.
func CheckOutside(dir, course string) error {
	source, err := os.Stat(course)
	if err != nil {
		return err
	}
	for at, _ := filepath.Abs(dir); at != filepath.Dir(at); at = filepath.Dir(at) {
		if info, err := os.Stat(at); err == nil && os.SameFile(info, source) {
			return &engine.InputError{Cause: fmt.Sprintf("%q is inside the course", dir), Cure: "name a folder beside it"}
		}
	}
	return nil
}
