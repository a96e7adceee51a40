package app_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stretchr/testify/require"

	tea "github.com/charmbracelet/bubbletea"

	"blastlab/tui/internal/app"
	"blastlab/tui/internal/terminal"
	"blastlab/tui/internal/ui"
)

// roleVariable makes the test binary a program whose clean-up never ends, or whose work panics.
const roleVariable = "BLASTLAB_TEST_APP"

func TestMain(m *testing.M) {
	role := os.Getenv(roleVariable)
	if role == "" {
		m.Run()
		return
	}
	env := app.NewEnv(false)
	err := app.Run(context.Background(), env, app.Options{
		Tabs: []app.Tab{{Screen: &fragile{env: env}}},
		Close: func(ctx context.Context) error {
			if role == "stuck" {
				<-ctx.Done()
			}
			fmt.Println("cleaned up")
			return nil
		},
	})
	fmt.Println("ended:", err, "TERM:", os.Getenv("TERM"))
}

// fragile is a screen whose background work panics on enter.
type fragile struct {
	env *ui.Env
	job ui.Job
}

func (*fragile) Show()                 {}
func (*fragile) View(ui.Size) []string { return []string{"running"} }
func (*fragile) Footer() []ui.Key      { return nil }
func (*fragile) Help() ui.KeyGroup     { return ui.KeyGroup{} }

func (f *fragile) Key(msg tea.KeyMsg) bool {
	if ui.Accept.Is(msg) {
		f.env.Start(&f.job, func(context.Context, ui.Post) { panic("boom") })
	}
	return false
}

// play runs the test binary in a role. Each step is a key, and what then appears.
func play(t *testing.T, role string, steps ...[2]string) (output string) {
	t.Helper()
	t.Parallel()
	must := func(err error) {
		t.Helper()
		require.NoError(t, err)
	}
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(terminal.Environ(t.TempDir()), roleVariable+"="+role)
	term, err := terminal.Start(cmd, terminal.Options{})
	must(err)
	defer term.Close()
	must(term.Await(terminal.Shows("running")))
	for _, step := range steps {
		term.Press(step[0])
		must(term.Await(terminal.Shows(step[1])))
	}
	_, err = term.Wait()
	must(err)
	must(term.Restored())
	return term.Output()
}

func TestTeardownIsShownAndASecondCtrlCForcesIt(t *testing.T) {
	output := play(t, "stuck", [2]string{"q", "Removing sandboxes"}, [2]string{"ctrl+c", "ended: not everything was removed"})
	assert.Contains(t, output, "TERM: xterm-256color", "TERM was not put back after the start")
}

func TestAPanicStillRestoresTheTerminalAndCleansUp(t *testing.T) {
	output := play(t, "fragile", [2]string{"enter", `main\.main`})
	if !strings.Contains(output, "boom") || !strings.Contains(output, "cleaned up") {
		t.Errorf("the panic was not reported, or the clean-up did not run: %q", output)
	}
}
