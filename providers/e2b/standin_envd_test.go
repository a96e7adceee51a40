package e2b

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"

	"blastlab/providers/internal/cloud/cloudtest"
)

const standInPID = 4711

type envdHandler func(http.ResponseWriter, *http.Request, *cloudtest.Machine)

// proxied does the work of E2B's proxy, and of envd's check of the token.
func (s *standIn) proxied(handler envdHandler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		m := s.Fleet.Get(r.Header.Get("E2b-Sandbox-Id"))
		user, _, _ := r.BasicAuth()
		switch {
		case strings.Contains(fmt.Sprint(r.URL, r.Header), testKey):
			s.reject(w, "the API key was sent into a sandbox")
		case m == nil:
			fail(w, http.StatusBadGateway, "The sandbox was not found")
		case r.Header.Get("E2b-Sandbox-Port") != "49983" || r.Header.Get("X-Access-Token") != "token-"+m.ID || user != "root":
			s.reject(w, "envd got the headers %v", r.Header)
		default:
			handler(w, r, m)
		}
	}
}

func (s *standIn) upload(w http.ResponseWriter, r *http.Request, m *cloudtest.Machine) {
	path := r.URL.Query().Get("path")
	form, err := r.MultipartReader()
	if err != nil || r.URL.Query().Get("username") != "root" {
		s.reject(w, "upload to %s: %v", r.URL, err)
		return
	}
	part, err := form.NextPart()
	if err != nil {
		return // The client went away.
	}
	content, err := io.ReadAll(part)
	switch {
	case part.FormName() != "file":
		s.reject(w, "upload in the field %q", part.FormName())
	case err != nil || m.WriteFile(path, content) != nil:
		fail(w, http.StatusInsufficientStorage, "cannot write")
	default:
		_, _ = fmt.Fprintf(w, `[{"path":%q,"name":"file","type":"file"}]`, path)
	}
}

func envelope(flags byte, message string) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{flags}, uint32(len(message))), message...)
}

func (s *standIn) start(w http.ResponseWriter, r *http.Request, m *cloudtest.Machine) {
	var request struct {
		Process struct {
			Cmd  string            `json:"cmd"`
			Args []string          `json:"args"`
			Envs map[string]string `json:"envs"`
			Cwd  string            `json:"cwd"`
		} `json:"process"`
		Stdin bool `json:"stdin"`
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	if len(body) < 5 || string(envelope(0, string(body[5:]))) != string(body) || decodeStrictly(body[5:], &request) != nil || !request.Stdin ||
		r.Header.Get("Content-Type") != "application/connect+json" || r.Header.Get("Connect-Protocol-Version") != "1" {
		s.reject(w, "start with %v %q", r.Header, body)
		return
	}
	var sending sync.Mutex
	send := func(flags byte, format string, args ...any) {
		sending.Lock()
		defer sending.Unlock()
		_, _ = w.Write(envelope(flags, fmt.Sprintf(format, args...)))
		w.(http.Flusher).Flush()
	}
	process, err := m.Start(append([]string{request.Process.Cmd}, request.Process.Args...), request.Process.Envs)
	if err != nil {
		send(2, `{"error":{"code":"invalid_argument","message":%q}}`, err)
		return
	}
	ctx, drop := context.WithCancel(r.Context())
	defer drop()
	s.mu.Lock()
	s.processes[m.ID], s.streams = process, append(s.streams, drop)
	s.mu.Unlock()
	send(0, `{"event":{"start":{"pid":%d}}}`, standInPID)
	send(0, `{"event":{"keepalive":{}}}`)
	var pumps sync.WaitGroup
	for name, output := range map[string]io.ReadCloser{"stdout": process.Stdout, "stderr": process.Stderr} {
		// As with envd, a stream that drops leaves the process running.
		defer context.AfterFunc(ctx, func() { _ = output.Close() })()
		pumps.Go(func() {
			chunk := make([]byte, 32<<10)
			for n, err := output.Read(chunk); err == nil; n, err = output.Read(chunk) {
				encoded, _ := json.Marshal(chunk[:n])
				send(0, `{"event":{"data":{%q:%s}}}`, name, encoded)
			}
		})
	}
	pumps.Wait()
	if ctx.Err() != nil {
		panic(http.ErrAbortHandler)
	}
	send(0, `{"event":{"end":{"exitCode":%d,"exited":true,"status":"exit status %[1]d"}}}`, process.Wait())
	send(2, `{}`)
}

func (s *standIn) dropStreams() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, drop := range s.streams {
		drop()
	}
}

func (s *standIn) sendInput(w http.ResponseWriter, r *http.Request, m *cloudtest.Machine) {
	var request struct {
		Process struct {
			PID uint32 `json:"pid"`
		} `json:"process"`
		Input struct {
			Stdin string `json:"stdin"`
		} `json:"input"`
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	err = decodeStrictly(body, &request)
	input, notBase64 := base64.StdEncoding.DecodeString(request.Input.Stdin)
	if err != nil || notBase64 != nil || request.Process.PID != standInPID || r.Header.Get("Content-Type") != "application/json" {
		s.reject(w, "input %.200s: %v", body, err)
		return
	}
	s.mu.Lock()
	process := s.processes[m.ID]
	s.mu.Unlock()
	if _, err := process.Stdin.Write(input); err != nil {
		w.WriteHeader(http.StatusInternalServerError)
		_, _ = io.WriteString(w, `{"code":"internal","message":"error writing to stdin"}`)
		return
	}
	_, _ = io.WriteString(w, "{}")
}
