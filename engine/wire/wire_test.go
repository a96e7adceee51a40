package wire_test

import (
	"bytes"
	"errors"
	"io"
	"net"
	"strings"
	"testing"

	"blastlab/engine/wire"
)

func TestDialSkipsABootLog(t *testing.T) {
	ours, theirs := net.Pipe()
	defer theirs.Close()
	go func() {
		_, _ = io.WriteString(theirs, strings.Repeat("x", 10000)+"\r\n[ 0.1] no final newline")
		_, _ = wire.Serve(theirs, wire.Hello{Kernel: "6.1"})
	}()
	if _, hello, err := wire.Dial(ours); err != nil || hello.Kernel != "6.1" {
		t.Errorf("got %+v, %v", hello, err)
	}
}

func TestDialQuotesWhatCameInstead(t *testing.T) {
	ours, theirs := net.Pipe()
	go func() {
		_, _ = io.WriteString(theirs, "exec format error\n")
		_ = theirs.Close()
	}()
	if _, _, err := wire.Dial(ours); err == nil || !strings.Contains(err.Error(), "exec format error") {
		t.Errorf("got %v", err)
	}
}

func TestHalfAnUploadIsAnError(t *testing.T) {
	stream := wire.NewStream(&bytes.Buffer{})
	_, _ = stream.Writer(wire.FrameData).Write([]byte("half"))
	if got, err := io.ReadAll(stream.Reader()); string(got) != "half" || !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAHugeFrameIsRefusedUnread(t *testing.T) {
	stream := wire.NewStream(bytes.NewBuffer([]byte{byte(wire.FrameData), 0xff, 0xff, 0xff, 0xff}))
	if _, _, err := stream.ReadFrame(); err == nil || !strings.Contains(err.Error(), "over the limit") {
		t.Errorf("got %v", err)
	}
}
