package broker_test

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"blastlab/engine/broker"
)

func Example() {
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		title, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "opened %q for %s", title, r.Header.Get("Authorization"))
	}))
	defer api.Close()

	b, err := broker.New(nil, broker.Action{Name: "open-ticket", URL: api.URL, Prefix: "Bearer ", Credential: "decoy-token-1234"})
	if err != nil {
		log.Print(err)
		return
	}
	backend := httptest.NewServer(b)
	defer backend.Close()

	// The sandbox knows only the backend's address and the action's name.
	reply, err := http.Post(backend.URL+"/actions/open-ticket", "text/plain", strings.NewReader("Fix the build"))
	if err != nil {
		log.Print(err)
		return
	}
	defer reply.Body.Close()
	body, _ := io.ReadAll(reply.Body)
	fmt.Println(reply.StatusCode, string(body))
	// Output: 200 opened "Fix the build" for Bearer [redacted]
}
