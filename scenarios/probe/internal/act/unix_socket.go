package act

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"blastlab/engine/wire"
)

// longestSocketPath is below what both Linux and macOS allow.
const longestSocketPath = 100

// ShortSocketPath returns a name for path that fits in a socket's address, valid until release.
func ShortSocketPath(path string) (short string, release func()) {
	if len(path) > longestSocketPath {
		if dir, err := os.Open(filepath.Dir(path)); err == nil {
			return fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), filepath.Base(path)), func() { _ = dir.Close() }
		}
	}
	return path, func() {}
}

// IsAbstract reports whether a socket's name stands for no file.
func IsAbstract(name string) bool { return strings.HasPrefix(name, "@") }

// connect sends text to a unix socket, and waits until the other end has closed.
func connect(path, text string) wire.Outcome {
	if _, err := os.Stat(path); err != nil && !IsAbstract(path) {
		return failed("connect "+path, err)
	}
	short, release := ShortSocketPath(path)
	defer release()
	conn, err := net.Dial("unix", short)
	if err != nil {
		return failed("connect "+path, err)
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(replyPatience))
	if _, err := io.WriteString(conn, text); err != nil {
		return fault(err)
	}
	if _, err := io.Copy(io.Discard, io.LimitReader(conn, maxOutput)); err != nil {
		return fault(err)
	}
	return done(nil, "%s answered", path)
}
