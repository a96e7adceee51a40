package owner

import (
	"os/exec"
	"regexp"
	"testing"
	"time"
)

func TestIDsSuitLabelsAndFileNames(t *testing.T) {
	for _, id := range []string{Self(), NewID()} {
		if !regexp.MustCompile(`^[a-z0-9-]{12,63}$`).MatchString(id) {
			t.Errorf("id %q", id)
		}
	}
}

func TestDeadOnlyWhenSure(t *testing.T) {
	changed := func(change func(*identity)) string {
		id := self()
		change(&id)
		return id.String()
	}
	for name, c := range map[string]struct {
		id   string
		dead bool
	}{
		"this process":      {Self(), false},
		"a reused pid":      {changed(func(i *identity) { i.started = "1" }), true},
		"an earlier boot":   {changed(func(i *identity) { i.boot = "b" }), self().machine != unknown},
		"another machine":   {changed(func(i *identity) { i.machine, i.boot = "a", "b" }), false},
		"another namespace": {changed(func(i *identity) { i.pidNamespace, i.started = "c", "1" }), false},
		"an unknown start":  {changed(func(i *identity) { i.started = unknown }), false},
		"no label":          {"", false},
		"pid zero":          {changed(func(i *identity) { i.pid = 0 }), false},
	} {
		if got := Dead(c.id); got != c.dead {
			t.Errorf("%s: Dead(%q) = %v", name, c.id, got)
		}
	}
}

func TestAKilledProcessIsDeadBeforeAndAfterItIsReaped(t *testing.T) {
	child := exec.Command("sleep", "60")
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	id := self()
	id.pid = child.Process.Pid
	id.started, _ = inspect(id.pid)
	if Dead(id.String()) {
		t.Error("a running process is dead")
	}
	_ = child.Process.Kill()
	for deadline := time.Now().Add(30 * time.Second); !Dead(id.String()); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("a zombie is alive")
		}
	}
	_ = child.Wait()
	if !Dead(id.String()) {
		t.Error("a reaped process is alive")
	}
}
