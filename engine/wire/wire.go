// Package wire is the protocol between the engine and the probe. A harness
// uses engine.Session and never needs it; it is exported only because its two
// ends live in different trees. Both come from one build, so it has no
// compatibility promise of its own.
//
// The probe writes a greeting, and the byte stream then carries yamux. Each
// request is a stream of frames:
//
//	engine                          probe
//	Request            ->
//	Data..., End       ->                     (exec, unpack, write, changes)
//	                   <-   Data, Stderr...   (exec, pack, read, changes)
//	                   <-   Reply{Holding}    (a step that wants to be looked at)
//	End                ->                     (lets it go on)
//	                   <-   Reply
//
// For a connection to a listener the probe opens the stream, and sends Accepted.
package wire

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/hashicorp/yamux"
)

const (
	greeting = "blastlab-probe/1 "
	// maxNoise bounds what may come before the greeting, such as a boot log.
	maxNoise = 1 << 20
	// noiseKept is how much of it an error quotes.
	noiseKept = 400
)

// Hello is what the probe says of itself when it starts.
type Hello struct {
	OS, Arch string
	UID      int
	// Kernel is the release that uname reports, and BootID tells two kernels of
	// one release apart.
	Kernel, BootID string
	// Executable is the probe's own path.
	Executable string
}

// Serve greets the engine and returns the probe's end of the connection.
func Serve(channel io.ReadWriteCloser, hello Hello) (*yamux.Session, error) {
	line, err := json.Marshal(hello)
	if err != nil {
		return nil, err
	}
	if _, err := fmt.Fprintf(channel, "\n%s%s\n", greeting, line); err != nil {
		return nil, err
	}
	return yamux.Server(channel, muxConfig())
}

// Dial waits for the greeting and returns the engine's end of the connection.
func Dial(channel io.ReadWriteCloser) (*yamux.Session, Hello, error) {
	reader := bufio.NewReader(channel)
	hello, err := awaitGreeting(reader)
	if err != nil {
		return nil, hello, err
	}
	mux, err := yamux.Client(struct {
		io.Reader
		io.WriteCloser
	}{reader, channel}, muxConfig())
	return mux, hello, err
}

func awaitGreeting(reader *bufio.Reader) (Hello, error) {
	var hello Hello
	var noise string
	for read := 0; read < maxNoise; {
		line, err := reader.ReadSlice('\n')
		if rest, ok := strings.CutPrefix(string(line), greeting); ok && err == nil {
			err = json.Unmarshal([]byte(rest), &hello)
			return hello, err
		}
		read += len(line)
		noise += string(line)
		noise = noise[max(0, len(noise)-noiseKept):]
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			if noise = strings.TrimSpace(noise); noise != "" {
				return hello, fmt.Errorf("the probe did not start: %w, after %q", err, noise)
			}
			return hello, fmt.Errorf("the probe did not start: %w", err)
		}
	}
	return hello, errors.New("the probe did not start: something else is writing to its channel")
}

// muxConfig has no timers, because a paused sandbox may be silent for hours.
func muxConfig() *yamux.Config {
	config := yamux.DefaultConfig()
	config.EnableKeepAlive = false
	config.StreamOpenTimeout = 0
	config.ConnectionWriteTimeout = 24 * time.Hour
	config.LogOutput = io.Discard
	return config
}
