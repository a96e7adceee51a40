package labimage

import "testing"

func TestAnInstalledProgramBuildsNothingInTheWorkingDirectory(t *testing.T) {
	const trimmed = "blastlab/providers/labimage/locate.go"
	if found := checkoutOf(trimmed, "/usr/local/bin/blastlab"); found != "" {
		t.Errorf("it would build %s", found)
	}
	if checkoutOf(trimmed, "/tmp/go-build1/b001/exe/blastlab") == "" {
		t.Error("go run finds no checkout")
	}
}
