package api_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"blastlab/engine/api"
	"blastlab/engine/lifecycle"
)

func loadTenants(t *testing.T, source string) ([]api.Tenant, error) {
	file := filepath.Join(t.TempDir(), "t.toml")
	require.NoError(t, os.WriteFile(file, []byte(source), 0o600))
	return api.LoadTenants(file, func(name string) string { return map[string]string{"A": "token-a\n", "SPACED": "a b"}[name] })
}

const tenantA = "[[tenant]]\nname = \"a\"\ntoken_env = \"A\"\n"

func TestLoadTenants(t *testing.T) {
	got, err := loadTenants(t, "\ufeff"+strings.ReplaceAll(tenantA+"calls = 5\ncpu = \"1m\"\ncost = 2\n", "\n", "\r\n"))
	require.NoError(t, err)
	if want := (api.Tenant{Name: "a", Token: "token-a", Quota: lifecycle.Quota{Calls: 5, CPU: time.Minute, Cost: 2}}); len(got) != 1 || got[0] != want {
		t.Errorf("got %+v", got)
	}
	for source, want := range map[string]string{
		"":                      "no [[tenant]]",
		tenantA + tenantA:       "t.toml:4: tenant a has the name or the token of another",
		tenantA + "calls = 0":   "t.toml:4: \"0\" is not a quota of calls",
		tenantA + "cpu = \"5\"": "t.toml:4: \"5\" is not a quota of cpu",
		tenantA + "cals = 1":    "t.toml:4:",
		strings.Replace(tenantA, `"A"`, `"UNSET"`, 1):  "t.toml:3: tenant \"a\" has no token",
		strings.Replace(tenantA, `"A"`, `"SPACED"`, 1): "cannot be sent in a header",
	} {
		if _, err := loadTenants(t, source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: err = %v, want %q", source, err, want)
		}
	}
}

func TestATenantsName(t *testing.T) {
	for name, valid := range map[string]bool{
		"Team_a-1.0": true, strings.Repeat("a", 64): true, strings.Repeat("a", 65): false, "": false, "a b": false, "a/b": false, "é": false,
	} {
		if _, err := loadTenants(t, strings.Replace(tenantA, `"a"`, `"`+name+`"`, 1)); (err == nil) != valid {
			t.Errorf("%q: err = %v", name, err)
		}
	}
}

func TestListenRefusesAllButLoopback(t *testing.T) {
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0", "8080", "example.test:80"} {
		if _, err := api.Listen(address); err == nil || !strings.Contains(err.Error(), "loopback") {
			t.Errorf("%s: err = %v", address, err)
		}
	}
}
