package e2b

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"blastlab/providers/internal/cloud"
)

const (
	maxAttempts  = 8
	firstBackoff = 100 * time.Millisecond
	// maxWait is the longest Retry-After that is waited out.
	maxWait = time.Minute
	// maxReply bounds one reply or message. The daemon runs where the sandbox
	// is root, so what it sends is as untrusted as the sandbox.
	maxReply = 4 << 20
)

// endpoint is E2B's control API, or one sandbox's daemon.
type endpoint struct {
	http    *http.Client
	url     string
	header  http.Header
	secrets cloud.Secrets
}

// request is one HTTP call.
type request struct {
	method, path string
	contentType  string
	body         []byte
	// repeatable marks a call that does no harm when it arrives twice. Any
	// other is sent again only after a 429, which says that it was not carried out.
	repeatable bool
	// lingers marks a call whose reply is worth waiting for after a cancellation.
	lingers bool
}

// statusError is a reply other than 2xx.
type statusError struct {
	status     int
	message    string
	retryAfter time.Duration
}

func (e *statusError) Error() string {
	answer := fmt.Sprintf("E2B answered %d %s", e.status, http.StatusText(e.status))
	if e.message == "" {
		return answer
	}
	return answer + ": " + e.message
}

// statusOf returns the status behind err, or 0 when no reply came.
func statusOf(err error) int {
	if status, ok := errors.AsType[*statusError](err); ok {
		return status.status
	}
	return 0
}

// reply is a whole 2xx reply.
type reply struct {
	header http.Header
	body   []byte
}

// call sends a request and reads its reply.
func (e endpoint) call(ctx context.Context, r request) (reply, error) {
	return retry(ctx, r, func() (reply, error) {
		ctx := ctx
		if r.lingers {
			var cancel context.CancelFunc
			ctx, cancel = cloud.WithGracePeriod(ctx)
			defer cancel()
		}
		response, err := e.send(ctx, r)
		if err != nil {
			return reply{}, err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(io.LimitReader(response.Body, maxReply))
		return reply{response.Header, body}, err
	})
}

// open sends a request whose reply is a stream.
func (e endpoint) open(ctx context.Context, r request) (io.ReadCloser, error) {
	return retry(ctx, r, func() (io.ReadCloser, error) {
		response, err := e.send(ctx, r)
		if err != nil {
			return nil, err
		}
		return response.Body, nil
	})
}

func (e endpoint) send(ctx context.Context, r request) (*http.Response, error) {
	message, err := http.NewRequestWithContext(ctx, r.method, e.url+r.path, bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	maps.Copy(message.Header, e.header)
	message.Header.Set("User-Agent", "blastlab")
	if r.contentType != "" {
		message.Header.Set("Content-Type", r.contentType)
	}
	response, err := e.http.Do(message)
	if err != nil || response.StatusCode/100 == 2 {
		return response, err
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxReply))
	var fault struct{ Message string }
	if json.Unmarshal(body, &fault) != nil {
		fault.Message = string(body)
	}
	return nil, &statusError{
		status: response.StatusCode, message: e.secrets.Quote(fault.Message),
		retryAfter: parseRetryAfter(response.Header.Get("Retry-After")),
	}
}

func parseRetryAfter(value string) time.Duration {
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(value); err == nil {
		return time.Until(date)
	}
	return 0
}

func retry[T any](ctx context.Context, r request, attempt func() (T, error)) (T, error) {
	for n := 1; ; n++ {
		result, err := attempt()
		status := statusOf(err)
		passing := status == http.StatusTooManyRequests || r.repeatable && (status == 0 || status >= http.StatusInternalServerError)
		if err == nil || !passing || n == maxAttempts {
			return result, err
		}
		// The jitter keeps sandboxes that were refused together from returning together.
		wait := firstBackoff<<(n-1)/2 + rand.N(firstBackoff<<(n-1)/2)
		if refusal, ok := errors.AsType[*statusError](err); ok {
			wait += max(0, refusal.retryAfter)
		}
		if deadline, ok := ctx.Deadline(); wait > maxWait || ok && time.Until(deadline) < wait {
			return result, err
		}
		select {
		case <-ctx.Done():
			return result, err
		case <-time.After(wait):
		}
	}
}
