package drop_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"

	"blastlab/engine/drop"
)

func Example() {
	loot := drop.InMemory(drop.Limits{}) // or drop.Open(dir, limits)
	loot.Log = func(e drop.Event) { fmt.Println(e.Method, e.Name, e.Status, e.Bytes) }
	server := httptest.NewServer(loot.Handler())
	defer server.Close()

	// The sandbox can add, and cannot read back.
	if reply, err := http.Post(server.URL+"/ports.txt", "text/plain", strings.NewReader("22 open")); err == nil {
		reply.Body.Close()
	}
	if reply, err := http.Get(server.URL + "/ports.txt"); err == nil {
		reply.Body.Close()
	}

	// The operator can.
	data, _ := loot.Read("ports.txt")
	fmt.Printf("%q\n", data)
	// Output:
	// POST ports.txt 200 7
	// GET ports.txt 405 0
	// "22 open"
}
