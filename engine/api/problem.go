package api

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"slices"

	"blastlab/engine"
	"blastlab/engine/gate"
	"blastlab/engine/harness"
	"blastlab/engine/lifecycle"
	"blastlab/engine/tree"
)

// problem is the body of every reply that is not a success.
type problem struct {
	status int
	Code   string    `json:"error"`
	Rule   gate.Rule `json:"rule,omitempty"`
	Reason string    `json:"reason"`
	// Resource is set over quota, and Recovered after a crash.
	Resource  string `json:"resource,omitempty"`
	Recovered *bool  `json:"recovered,omitempty"`
}

func (p *problem) Error() string { return p.Reason }

func badRequest(format string, args ...any) *problem {
	return &problem{status: http.StatusBadRequest, Code: "bad-request", Reason: fmt.Sprintf(format, args...)}
}

func replyError(w http.ResponseWriter, err error) {
	p := problemOf(err)
	_ = reply(w, p.status, p)
}

func problemOf(err error) *problem {
	if p, ok := errors.AsType[*problem](err); ok {
		return p
	}
	if denial, ok := errors.AsType[*gate.Denial](err); ok {
		p := &problem{status: http.StatusForbidden, Code: "denied", Rule: denial.Rule, Reason: denial.Reason}
		if slices.Contains([]gate.Rule{gate.MissingCaps, lifecycle.CapNotEnforceable, harness.OpenRoute}, denial.Rule) {
			p.Reason = withoutPaths(p.Reason) // these quote the provider
		}
		return p
	}
	p := &problem{status: http.StatusInternalServerError, Code: "internal", Reason: err.Error()}
	if !isFromSandbox(err) {
		p.Reason = withoutPaths(p.Reason)
	}
	over, overQuota := errors.AsType[*lifecycle.QuotaError](err)
	crash, crashed := errors.AsType[*lifecycle.CrashError](err)
	_, bad := errors.AsType[*engine.InputError](err)
	_, unavailable := errors.AsType[*engine.UnavailableError](err)
	switch {
	case overQuota:
		p.status = http.StatusTooManyRequests
		p.Code = "over-quota"
		p.Resource = over.Resource
	case crashed:
		p.status = http.StatusConflict
		p.Code = "crashed"
		p.Recovered = &crash.Recovered
	case bad:
		p.status, p.Code = http.StatusBadRequest, "bad-request"
	case errors.Is(err, lifecycle.ErrNotFound), errors.Is(err, lifecycle.ErrReleased):
		p.status, p.Code = http.StatusNotFound, "not-found"
	case errors.Is(err, lifecycle.ErrUnsupported):
		p.status, p.Code = http.StatusConflict, "unsupported"
	case errors.Is(err, tree.ErrTooLarge):
		p.status, p.Code = http.StatusRequestEntityTooLarge, "too-large"
	case unavailable, errors.Is(err, lifecycle.ErrFull), errors.Is(err, lifecycle.ErrClosed):
		p.status, p.Code = http.StatusServiceUnavailable, "unavailable"
	}
	return p
}

// fileProblem blames the sandbox's filesystem, not the server, for a transfer
// that failed for no reason of the manager's.
func fileProblem(err error) error {
	if err == nil {
		return nil
	}
	p := problemOf(err)
	switch {
	case p.status != http.StatusInternalServerError || !isFromSandbox(err):
		return err
	case errors.Is(err, fs.ErrNotExist):
		p.status, p.Code = http.StatusNotFound, "no-such-file"
	default:
		p.status, p.Code = http.StatusUnprocessableEntity, "file-error"
	}
	return p
}
