package config

import (
	"io"

	"blastlab/engine/text"
)

// MaxReport is the size in bytes of the largest saved report that is read. One
// matrix of the built-in catalogue all but fills [text.MaxInput].
const MaxReport = 64 << 20

// ReadFile is [text.ReadFile] for a file that may be a saved report.
func ReadFile(path string) (string, error) {
	source, err := text.ReadFileUpTo(path, MaxReport)
	return withinLimit(path, source, err)
}

// Read is [text.Read] for input that may be a saved report.
func Read(r io.Reader, name string) (string, error) {
	source, err := text.ReadUpTo(r, name, MaxReport)
	return withinLimit(name, source, err)
}

func withinLimit(name, source string, err error) (string, error) {
	if len(source) > text.MaxInput && !isLargeReport(source) {
		return "", text.TooLarge(name)
	}
	return source, err
}
