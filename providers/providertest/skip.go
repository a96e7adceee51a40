package providertest

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// RequireVariable lists, with commas, the providers whose tests must not skip.
const RequireVariable = "BLASTLAB_TEST_REQUIRE"

// Skip skips a test that needs a provider this machine lacks, and says why.
// If $BLASTLAB_TEST_REQUIRE lists the provider, the test fails instead.
func Skip(t testing.TB, providerID, why string) {
	t.Helper()
	required := strings.FieldsFunc(os.Getenv(RequireVariable), func(r rune) bool { return r == ',' || r == ' ' })
	if slices.Contains(required, providerID) {
		t.Fatalf("provider %s is required by $%s, but: %s", providerID, RequireVariable, why)
	}
	t.Skipf("needs provider %s: %s", providerID, why)
}
