package terminal

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

var sequences = map[string]string{
	"enter": "\r", "esc": "\x1b", "space": " ", "tab": "\t", "shift+tab": "\x1b[Z", "backspace": "\x7f",
	"up": "\x1b[A", "down": "\x1b[B", "right": "\x1b[C", "left": "\x1b[D",
	"home": "\x1b[H", "end": "\x1b[F", "pgup": "\x1b[5~", "pgdown": "\x1b[6~",
}

// Press sends keys: "enter", "down", "ctrl+c" and so on by name, and anything
// else as the text to type.
func (t *Terminal) Press(keys ...string) {
	for _, key := range keys {
		typed := key
		if sequence, named := sequences[key]; named {
			typed = sequence
		} else if letter, held := strings.CutPrefix(key, "ctrl+"); held && len(letter) == 1 {
			typed = string(letter[0] & 0x1f)
		}
		// A write fails only when the program has gone, which the next wait reports.
		_, _ = t.master.WriteString(typed)
		if key == "esc" {
			// Only a pause tells esc from the start of a sequence.
			time.Sleep(100 * time.Millisecond)
		}
	}
}

// Paste sends text as a terminal does for a paste.
func (t *Terminal) Paste(text string) {
	t.Press("\x1b[200~" + strings.ReplaceAll(text, "\n", "\r") + "\x1b[201~")
}

// Condition is something that can be true of a screen.
type Condition struct {
	Name  string
	Holds func(screen string) bool
}

// Shows holds when every pattern, a regular expression, is found on the screen.
func Shows(patterns ...string) Condition {
	compiled := make([]*regexp.Regexp, len(patterns))
	for i, pattern := range patterns {
		compiled[i] = regexp.MustCompile(pattern)
	}
	return Condition{fmt.Sprintf("shows %q", patterns), func(screen string) bool {
		return !slices.ContainsFunc(compiled, func(re *regexp.Regexp) bool { return !re.MatchString(screen) })
	}}
}

// Lacks holds when the pattern is not found on the screen.
func Lacks(pattern string) Condition {
	shows := Shows(pattern)
	return Condition{fmt.Sprintf("lacks %q", pattern), func(screen string) bool { return !shows.Holds(screen) }}
}

// Await waits until the condition holds. Its error quotes the screen.
func (t *Terminal) Await(c Condition) error {
	deadline := time.After(t.patience)
	for !c.Holds(t.Screen()) {
		select {
		case <-t.changed:
		case <-t.exited:
			if screen := t.Screen(); !c.Holds(screen) {
				return fmt.Errorf("the program ended before a screen that %s:\n%s", c.Name, screen)
			}
		case <-deadline:
			return fmt.Errorf("waited %s for a screen that %s:\n%s", t.patience, c.Name, t.Screen())
		}
	}
	return nil
}

// Settle waits until nothing has been drawn for the duration.
func (t *Terminal) Settle(quiet time.Duration) error {
	deadline := time.After(t.patience)
	for {
		select {
		case <-t.changed:
		case <-time.After(quiet):
			return nil
		case <-deadline:
			return fmt.Errorf("the screen never came to rest:\n%s", t.Screen())
		}
	}
}

// Build compiles blastlab into dir and returns its path. It must be called from inside the module.
func Build(dir string) (string, error) {
	binary := filepath.Join(dir, "blastlab")
	if output, err := exec.Command("go", "build", "-o", binary, "blastlab/cmd/blastlab").CombinedOutput(); err != nil {
		return "", fmt.Errorf("build blastlab: %w\n%s", err, output)
	}
	return binary, nil
}

// Environ returns this process's environment as a fresh user's colour terminal
// would have it, with blastlab's files under home, no desktop clipboard and no cloud account.
func Environ(home string) []string {
	hidden := []string{"CI", "NO_COLOR", "LC_ALL", "LC_CTYPE", "TMUX", "STY", "DISPLAY", "WAYLAND_DISPLAY"}
	environ := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(hidden, name) || strings.HasPrefix(name, "E2B_") || strings.HasPrefix(name, "MODAL_")
	})
	return append(environ, "TERM=xterm-256color", "LANG=C.UTF-8", "BLASTLAB_HOME="+home,
		"MODAL_CONFIG_PATH="+filepath.Join(home, "no-modal.toml"))
}
