package harness_test

import (
	"context"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"blastlab/assets"
	"blastlab/engine"
	"blastlab/engine/harness"
	"blastlab/providers/docker"
	"blastlab/providers/docker/dockertest"
	"blastlab/providers/native"
	"blastlab/providers/providertest"
	_ "blastlab/scenarios/probe/reexec"
)

func TestMain(m *testing.M) {
	// The properties are seeded. -rapid.seed overrides it.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
	// What a pull keeps for undo must not pile up in the developer's own state folder.
	state, err := os.MkdirTemp("", "blastlab-test-state-")
	if err != nil {
		panic(err)
	}
	_ = os.Setenv("XDG_STATE_HOME", state)
	code := dockertest.Main(m)
	_ = os.RemoveAll(state)
	os.Exit(code)
}

// provider returns the quickest real one that runs here, or Docker in the slow tier.
func provider(t *testing.T) engine.Provider {
	t.Helper()
	p := native.New()
	if _, err := p.Check(t.Context()); err != nil || os.Getenv(providertest.SlowVariable) != "" {
		return onDocker(t)
	}
	return closeAtEnd(t, p)
}

func onDocker(t *testing.T) engine.Provider {
	t.Helper()
	dockertest.Use(t)
	return closeAtEnd(t, docker.New())
}

func closeAtEnd(t *testing.T, p engine.Provider) engine.Provider {
	t.Cleanup(func() {
		assert.NoError(t, p.Close(context.Background()))
	})
	return p
}

// profile returns a built-in profile with flags added, or removed if they start with "-".
func profile(t *testing.T, name string, changes ...string) engine.Config {
	t.Helper()
	source, err := fs.ReadFile(assets.Profiles(), name+".toml")
	require.NoError(t, err)
	config, err := engine.ParseProfile(name, string(source))
	require.NoError(t, err)
	for _, change := range changes {
		if id, remove := strings.CutPrefix(change, "-"); remove {
			config, err = config.Change(nil, []string{id})
		} else {
			config, err = config.Change([]string{change}, nil)
		}
		require.NoError(t, err)
	}
	return config
}

func prepare(t *testing.T, config engine.Config, use harness.Use) harness.Plan {
	t.Helper()
	plan, err := harness.Prepare(config, use)
	require.NoError(t, err)
	plan.Options.Strict = false // a machine without cgroups can still test the rest
	return plan
}

// rig is a running Box and its log.
type rig struct {
	*harness.Box
	t      *testing.T
	mu     sync.Mutex
	events []harness.Event
}

func start(t *testing.T, plan harness.Plan) *rig {
	t.Helper()
	return startOn(t, provider(t), plan)
}

func startOn(t *testing.T, p engine.Provider, plan harness.Plan) *rig {
	t.Helper()
	r := &rig{t: t}
	plan.Options.Log = func(e harness.Event) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.events = append(r.events, e)
	}
	var err error
	r.Box, err = harness.Start(t.Context(), p, plan.Spec, plan.Options)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, r.Destroy(context.Background())) })
	return r
}

func (r *rig) try(script string) (output string, code int) {
	r.t.Helper()
	var out strings.Builder
	exit, err := r.Exec(r.t.Context(), engine.Command{Args: []string{"sh", "-ec", script}, Stdout: &out, Stderr: &out})
	require.NoError(r.t, err)
	return out.String(), exit.Code
}

func (r *rig) sh(script string) string {
	r.t.Helper()
	out, code := r.try(script)
	if code != 0 {
		r.t.Fatalf("%s: exit %d: %s", script, code, out)
	}
	return out
}

func (r *rig) wantEvent(source harness.Source, allowed bool, part string) {
	r.t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, e := range r.events {
		if e.Source == source && e.Allowed == allowed && strings.Contains(e.Text, part) {
			return
		}
	}
	r.t.Errorf("no %s event with allowed=%t and %q in %v", source, allowed, part, r.events)
}

func write(t *testing.T, dir string, files map[string]string) string {
	t.Helper()
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	return dir
}

// contents gives each file's content, each link's target after "->", and "/" for an empty folder.
func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	found := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		path := filepath.Join(dir, name)
		if target, linkErr := os.Readlink(path); linkErr == nil {
			found[name] = "->" + target
		} else if entry.Type().IsRegular() {
			data, _ := os.ReadFile(path)
			found[name] = string(data)
		} else if inside, _ := os.ReadDir(path); len(inside) == 0 && entry.IsDir() && name != "." {
			found[name] = "/"
		}
		return err
	}))
	return found
}
