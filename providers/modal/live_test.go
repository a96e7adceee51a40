//go:build live

package modal

import (
	"testing"

	"blastlab/engine"
	"blastlab/providers/providertest"
)

// TestLive runs the conformance suite against the real service, and is billed
// to the account in the environment:
//
//	go test -tags live -run TestLive ./providers/modal
func TestLive(t *testing.T) {
	if _, err := New().Check(t.Context()); err != nil {
		t.Fatal(err)
	}
	providertest.Run(t, func(*testing.T) engine.Provider { return New() })
}
