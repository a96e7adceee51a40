package tui_test

import (
	"os"
	"testing"

	"blastlab/providers/docker/dockertest"
	"blastlab/tui/internal/termtest"
)

func TestMain(m *testing.M) {
	status := dockertest.Main(m)
	termtest.RemoveBinary()
	os.Exit(status)
}
