package none_test

import (
	"testing"

	"blastlab/engine"
	"blastlab/providers/internal/localtest"
	"blastlab/providers/none"
	"blastlab/providers/providertest"
)

func TestMain(m *testing.M) { localtest.Main(m) }

func newProvider(*testing.T) engine.Provider { return none.New() }

func TestConformance(t *testing.T) { providertest.Run(t, newProvider) }
