package lifecycle_test

import (
	"math"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"blastlab/engine/lifecycle"
	"blastlab/engine/store"
)

func TestTheThreePriceModels(t *testing.T) {
	t.Setenv("BLASTLAB_HOME", t.TempDir())
	prices, err := lifecycle.LoadPrices()
	require.NoError(t, err)
	// An hour at 2 CPUs and 512 MiB, another suspended, and 100 calls.
	usage := lifecycle.Usage{Running: time.Hour, Suspended: time.Hour, ReservedCPUSeconds: 7200, ReservedGiBSeconds: 1800, Calls: 100}
	for i, want := range []float64{0.1089, 0.02, 0.08} {
		if got := prices.Costs(usage)[i]; math.Abs(got.Amount-want) > 1e-9 {
			t.Errorf("%+v, want %v", got, want)
		}
	}

	own := "\ufeffcurrency = \"EUR\"\r\n[[plan]]\r\nid = \"mine\"\r\nmodel = \"per-call\"\r\ncall = 2\r\n"
	require.NoError(t, store.WriteFile(filepath.Join(store.ConfigDir(), "prices.toml"), []byte(own), 0o600))
	prices, err = lifecycle.LoadPrices()
	require.NoError(t, err)
	if got := prices.Costs(usage); len(got) != 1 || got[0] != (lifecycle.Cost{Plan: "mine", Amount: 200, Currency: "EUR"}) {
		t.Errorf("under the user's list: %+v", got)
	}
}

func TestAFaultInAPriceListNamesItsLine(t *testing.T) {
	const start = "currency = \"USD\"\n[[plan]]\nid = \"p\"\n"
	for rest, want := range map[string]string{
		"model = \"hourly\"":                                 "p.toml:4: unknown model",
		"model = \"flat\"\nhour = -1":                        "p.toml:5: hour must",
		"model = \"flat\"\nhour = nan":                       "p.toml:5: hour must",
		"model = \"flat\"\ncall = 1":                         "p.toml:5: call belongs",
		"model = \"flat\"\nhuor = 1":                         "p.toml:5:",
		"model = \"flat\"\nhour = 0\n[[plan]]\nid = \"p\"\n": "p.toml:7: there are two",
		"model = \"flat\"":                                   "p.toml:2: the plan has no rate",
	} {
		if _, err := lifecycle.ParsePrices("p.toml", start+rest); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: err = %v, want %q", rest, err, want)
		}
	}
}
