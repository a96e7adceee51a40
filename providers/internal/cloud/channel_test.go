package cloud

import (
	"errors"
	"io"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
)

// slowProcess holds each write until the test has answered it.
type slowProcess struct {
	io.ReadCloser
	trips   chan string
	answers chan error
}

func (p slowProcess) Write(b []byte) (int, error) {
	p.trips <- string(b)
	return len(b), <-p.answers
}

func newSlowProcess() slowProcess {
	stdout, _ := io.Pipe()
	return slowProcess{stdout, make(chan string), make(chan error)}
}

func TestWritesShareARoundTrip(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newSlowProcess()
		c := newChannel(p)
		defer c.Close()
		_, _ = io.WriteString(c, "a")
		first := <-p.trips
		for _, s := range []string{"b", "c", "d"} {
			_, _ = io.WriteString(c, s)
		}
		p.answers <- nil
		second := <-p.trips
		p.answers <- nil
		if first != "a" || second != "bcd" {
			t.Errorf("sent %q, then %q", first, second)
		}
	})
}

func TestAFailedTripUnblocksBothSides(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newSlowProcess()
		c := newChannel(p)
		_, _ = io.WriteString(c, "a")
		<-p.trips
		_, _ = c.Write(make([]byte, maxPending))
		wrote := make(chan error, 1)
		go func() {
			_, err := io.WriteString(c, "too much")
			wrote <- err
		}()
		synctest.Wait()
		assert.Empty(t, wrote, "a write went past the bound on what may wait")
		lost := errors.New("lost")
		p.answers <- lost
		if _, readErr := c.Read(make([]byte, 1)); readErr == nil || !errors.Is(<-wrote, lost) {
			t.Errorf("the channel outlived a lost write: read gave %v", readErr)
		}
	})
}
