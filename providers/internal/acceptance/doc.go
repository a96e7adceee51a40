// Package acceptance holds only tests: whole experiments on the providers that
// build their own sandboxes. They are apart from each provider's tests because
// the test binary is the probe, and these link Docker's client as well.
package acceptance
