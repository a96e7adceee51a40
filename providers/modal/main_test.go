//go:build !live

package modal

import (
	"os"
	"strings"
	"testing"
)

// TestMain hides the developer's own account, whose variables would beat the
// configuration file that a stand-in writes.
func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.Contains(name, "MODAL_") {
			os.Unsetenv(name)
		}
	}
	os.Exit(m.Run())
}
