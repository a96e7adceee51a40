package labimage

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnInstalledProgramBuildsNothingInTheWorkingDirectory(t *testing.T) {
	const trimmed = "blastlab/providers/labimage/locate.go"
	assert.EqualValues(t, "", checkoutOf(trimmed, "/usr/local/bin/blastlab"))
	if checkoutOf(trimmed, "/tmp/go-build1/b001/exe/blastlab") == "" {
		t.Error("go run finds no checkout")
	}
}
