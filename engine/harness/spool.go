package harness

import (
	"bytes"
	"io"
	"os"

	"blastlab/engine/tree"
)

const (
	spoolInMemory = 4 << 20
	// headerRoom is what a stream may spend on names and padding.
	headerRoom = 1 << 30
)

// spool holds a stream so that it can be read again: its start in memory, and
// the rest in a file that has no name and so cannot be left behind.
type spool struct {
	head       []byte
	tail       *os.File
	size, room int64
}

func (s *spool) Write(p []byte) (int, error) {
	if s.size += int64(len(p)); s.size-headerRoom > s.room {
		return 0, tree.ErrTooLarge
	}
	if s.size <= spoolInMemory {
		s.head = append(s.head, p...)
		return len(p), nil
	}
	if s.tail == nil {
		f, err := os.CreateTemp("", "blastlab-pull-")
		if err != nil {
			return 0, err
		}
		s.tail = f
		_ = os.Remove(f.Name())
	}
	return s.tail.Write(p)
}

func (s *spool) reader() io.Reader {
	if s.tail == nil {
		return bytes.NewReader(s.head)
	}
	return io.MultiReader(bytes.NewReader(s.head), io.NewSectionReader(s.tail, 0, s.size))
}

func (s *spool) close() {
	if s.tail != nil {
		_ = s.tail.Close()
	}
}
