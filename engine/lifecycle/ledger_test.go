package lifecycle

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/stretchr/testify/require"
)

func reopen(t *testing.T, content []byte) (*ledger, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "ledger.jsonl")
	require.NoError(t, os.WriteFile(path, content, 0o600))
	l, err := openLedger(path)
	if err == nil {
		t.Cleanup(func() { _ = l.file.Close() })
	} else if kept, _ := os.ReadFile(path); !bytes.Equal(kept, content) {
		t.Errorf("a ledger that was refused became %q", kept)
	}
	return l, err
}

func TestALedgerOfFormat1IsReadWhole(t *testing.T) {
	stored, err := os.ReadFile("testdata/format1/ledger.jsonl")
	require.NoError(t, err)
	l, err := reopen(t, stored)
	require.NoError(t, err)
	want := map[string]Usage{
		PoolTenant: {Running: time.Minute},
		"team-a": {
			Sandboxes: 1, Calls: 3, Tokens: 1200, Running: 4 * time.Second, Suspended: 5 * time.Second, CPU: 600 * time.Millisecond,
			MemoryGiBSeconds: 0.25, PeakMemory: 64 << 20, ReservedCPUSeconds: 4, ReservedGiBSeconds: 2,
		},
	}
	if !maps.Equal(l.totals, want) {
		t.Errorf("got %+v, want %+v", l.totals, want)
	}
}

const entry = `{"format":1,"tenant":"a","calls":1}` + "\n"

func TestALedgerCutAnywhereKeepsItsWholeEntries(t *testing.T) {
	for cut := range len(entry) {
		l, err := reopen(t, []byte(entry+entry[:cut]))
		require.NoErrorf(t, err, "cut at %d: %v", cut, err)
		if got, want := l.total("a").Calls, int64(strings.Count(entry+entry[:cut], "}")); got != want {
			t.Errorf("cut at %d: %d calls, want %d", cut, got, want)
		}
	}
}

func TestADamagedLedgerIsNotTakenForAnEmptyOne(t *testing.T) {
	for _, content := range []string{entry + "garbage\n" + entry, entry + "garbage", entry + `{"format":2}` + "\n"} {
		if _, err := reopen(t, []byte(content)); err == nil || !strings.Contains(err.Error(), "ledger.jsonl:2:") {
			t.Errorf("%q: err = %v", content, err)
		}
	}
	if l, err := reopen(t, []byte("\ufeff"+strings.ReplaceAll(entry+"\n"+entry, "\n", "\r\n")+"\x00\x00")); err != nil || l.total("a").Calls != 2 {
		t.Errorf("a ledger saved by an editor: %v", err)
	}
}

func TestALedgerStaysSmallAndOutlastsAFailedWrite(t *testing.T) {
	l, _ := reopen(t, nil)
	for range compactAfter + 1 {
		l.record("a", Usage{Calls: 1})
	}
	_ = l.file.Close()
	assert.Error(t, l.spend("a", Usage{Calls: 1}, func(Usage) error { return nil }), "a call was admitted that could not be stored")
	l.record("a", Usage{Calls: 1})
	stored, _ := os.ReadFile(l.path)
	if again, err := reopen(t, stored); err != nil || again.total("a").Calls != compactAfter+2 || len(stored) > 200 {
		t.Errorf("%v; the file holds %q", err, stored)
	}
}
