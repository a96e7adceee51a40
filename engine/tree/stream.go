package tree

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
)

const (
	blockSize = 512
	endMarker = 2 * blockSize
)

// stream is a tar reader that insists on the end marker. archive/tar also
// reports a clean end when a stream is cut between two entries, and a mirror
// of such a stream would delete everything after the cut.
type stream struct {
	*tar.Reader
	source *meter
}

func newStream(r io.Reader) stream {
	source := &meter{r: r}
	return stream{Reader: tar.NewReader(source), source: source}
}

func (s stream) next() (*tar.Header, error) {
	if _, err := io.Copy(io.Discard, s.Reader); err != nil {
		return nil, err
	}
	entryEnd := (s.source.read + blockSize - 1) / blockSize * blockSize
	h, err := s.Next()
	switch {
	case errors.Is(err, tar.ErrInsecurePath):
		return h, nil // refused by name, like any other bad name
	case errors.Is(err, io.EOF) && (s.source.read != entryEnd+endMarker || s.source.zeros < endMarker):
		return nil, io.ErrUnexpectedEOF
	}
	return h, err
}

// meter counts the bytes read, and how many of the last ones were zero.
type meter struct {
	r           io.Reader
	read, zeros int64
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.r.Read(p)
	m.read += int64(n)
	if data := len(bytes.TrimRight(p[:n], "\x00")); data > 0 {
		m.zeros = int64(n - data)
	} else {
		m.zeros += int64(n)
	}
	return n, err
}
