package engine

import "context"

// SelfTester is a Provider that can pass Check and still start nothing, as a
// daemon that answers may.
type SelfTester interface {
	// SelfTest returns an *UnavailableError if no sandbox can start here.
	SelfTest(ctx context.Context) error
}
