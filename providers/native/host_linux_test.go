package native

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"blastlab/engine"
)

func TestCheckSaysWhenNamespacesAreTurnedOff(t *testing.T) {
	const variable = "NATIVE_TEST_TURN_OFF"
	if os.Getenv(variable) == "" {
		open(t)
		// The setting belongs to a user namespace, so the child changes only its own.
		child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), variable+"=1")
		child.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
		}
		if output, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		return
	}
	if ids, _ := os.ReadFile("/proc/self/uid_map"); !slices.Equal(parseOwnMap(string(ids)), []idRange{{0, 1}}) {
		t.Fatal("not in a user namespace of our own")
	}
	require.NoError(t, os.WriteFile("/proc/sys/user/max_user_namespaces", []byte("0"), 0))
	p := New()
	defer p.Close(t.Context())
	_, err := p.Check(t.Context())
	if _, ok := errors.AsType[*engine.UnavailableError](err); !ok || !strings.Contains(err.Error(), "user.max_user_namespaces is 0") {
		t.Errorf("Check = %v", err)
	}
}

func TestSubordinateRanges(t *testing.T) {
	const file = "# comment\nother:100000:65536\nme:5:10\nme:x:y\r\n1000:200000:65536\r\nme:300000:65536"
	if got := parseSubordinate(file, []string{"1000", "me"}); !slices.Equal(got, []idRange{{200000, 65536}}) {
		t.Errorf("got %v", got)
	}
	if got := parseSubordinate(file, []string{"m"}); got != nil {
		t.Errorf("a stranger got %v", got)
	}
}

func TestIDTables(t *testing.T) {
	subordinate := []idRange{{100000, 65536}}
	for _, c := range []struct {
		source idSource
		inside int
		want   string
	}{
		{idSource{}, 1000, "1000 501 1\n"},
		{idSource{own: true, uids: []idRange{{0, 1}, {1, 65536}}}, 1000, "0 0 1\n1 1 65536\n"},
		{idSource{uids: subordinate}, 0, "0 501 1\n1 100000 65536\n"},
		{idSource{uids: subordinate}, 1000, "1000 501 1\n0 100000 1000\n1001 101000 64536\n"},
		{idSource{uids: subordinate}, 70000, "70000 501 1\n0 100000 65536\n"},
	} {
		if got := c.source.table(c.source.uids, c.inside, 501); got != c.want {
			t.Errorf("%+v for %d: got %q, want %q", c.source, c.inside, got, c.want)
		}
	}
}
