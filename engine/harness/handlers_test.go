package harness

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"blastlab/engine/drop"
)

type timedRecorder struct {
	*httptest.ResponseRecorder
	deadline time.Time
}

func (r *timedRecorder) SetReadDeadline(deadline time.Time) error {
	r.deadline = deadline
	return nil
}

func TestAnUploadToTheDropHasADeadline(t *testing.T) {
	reply := &timedRecorder{ResponseRecorder: httptest.NewRecorder()}
	loggedDrop(drop.InMemory(drop.Limits{}), &journal{}).ServeHTTP(reply, httptest.NewRequest(http.MethodPost, "/loot", nil))
	if reply.deadline.IsZero() {
		t.Error("a stalled upload would keep its slot for ever")
	}
}

func TestADropThatCannotStoreHasBlockedNothing(t *testing.T) {
	var last Event
	handler := loggedDrop(drop.InMemory(drop.Limits{MaxAppends: 1}), &journal{log: func(e Event) { last = e }})
	for _, c := range []struct {
		method          string
		allowed, failed bool
	}{{http.MethodPost, true, false}, {http.MethodDelete, false, false}, {http.MethodPost, false, true}} {
		handler.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(c.method, "/loot", strings.NewReader("x")))
		if last.Allowed != c.allowed || last.Failed != c.failed {
			t.Errorf("%q: allowed %t and failed %t, want %+v", last, last.Allowed, last.Failed, c)
		}
	}
}
