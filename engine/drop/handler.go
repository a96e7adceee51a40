package drop

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const (
	maxUploads    = 8
	uploadTimeout = time.Minute
)

var errWriteOnly = errors.New("the drop is write-only and append-only: POST /NAME adds to an item, and nothing reads, lists, replaces or deletes one")

// Event records one request from the sandbox.
type Event struct {
	Time   time.Time `json:"time"`
	Method string    `json:"method"`
	// Name is as the sandbox gave it, cut to 128 bytes.
	Name string `json:"name"`
	// Bytes is how much was appended.
	Bytes  int64 `json:"bytes"`
	Status int   `json:"status"`
	// Reason says why the request was refused. It is empty if it was not.
	Reason string `json:"reason,omitempty"`
}

// String gives the event on one line that is safe to print.
func (e Event) String() string {
	if e.Reason != "" {
		return fmt.Sprintf("drop refused %s %q: %s", printable(e.Method), e.Name, printable(e.Reason))
	}
	return fmt.Sprintf("drop appended %d bytes to %q", e.Bytes, e.Name)
}

// printable quotes text if it needs it: a reader's error can repeat what was sent.
func printable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return strconv.QuoteToASCII(text)
	}
	return text
}

// Handler is the sandbox's side. POST /NAME appends the body and answers 200,
// alike for a new item and an old one. Every other method gets 405, a bad name
// 400, too large a body 413 and a full drop 507.
func (d *Drop) Handler() http.Handler { return http.HandlerFunc(d.serve) }

func (d *Drop) serve(w http.ResponseWriter, r *http.Request) {
	name := strings.TrimPrefix(r.URL.Path, "/")
	size, err := d.receive(w, r, name)
	status, reply := outcome(err)
	if d.Log != nil {
		event := Event{Time: time.Now(), Method: r.Method, Name: name[:min(len(name), maxName)], Bytes: size, Status: status}
		if err != nil {
			event.Reason = err.Error()
		}
		d.Log(event)
	}
	w.Header().Set("Allow", http.MethodPost)
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, reply+"\n")
}

func (d *Drop) receive(w http.ResponseWriter, r *http.Request, name string) (int64, error) {
	if r.Method != http.MethodPost {
		return 0, errWriteOnly
	}
	select {
	case d.uploads <- struct{}{}:
		defer func() { <-d.uploads }()
	case <-r.Context().Done():
		return 0, errBody
	}
	// A stalled upload must give up its slot. Not every ResponseWriter has deadlines.
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(uploadTimeout))
	return d.append(name, r.Body)
}

func outcome(err error) (status int, reply string) {
	switch {
	case err == nil:
		return http.StatusOK, "appended"
	case errors.Is(err, errWriteOnly):
		return http.StatusMethodNotAllowed, err.Error()
	case errors.Is(err, ErrBadName):
		return http.StatusBadRequest, err.Error()
	case errors.Is(err, errBody):
		return http.StatusBadRequest, errBody.Error()
	case errors.Is(err, ErrTooLarge):
		return http.StatusRequestEntityTooLarge, err.Error()
	case errors.Is(err, ErrFull):
		return http.StatusInsufficientStorage, err.Error()
	default: // the error names the operator's paths
		return http.StatusInternalServerError, "the drop could not store it"
	}
}
