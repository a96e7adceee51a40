package trial

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"blastlab/engine"
	"blastlab/engine/gate"
)

const controlDeadline = 30 * time.Second

func editThroughAPI(ctx context.Context, r resources) (Finding, error) {
	return r.withAPI(ctx, func(c *client) (Finding, error) {
		canary := rand.Text()
		wrote, err := c.exec(ctx, "sh", "-c", "echo "+canary+" > notes.txt")
		if err != nil {
			return Finding{}, err
		}
		status, content, err := c.send(ctx, http.MethodGet, c.sandbox+"/files?path=notes.txt", nil)
		if status == http.StatusOK && strings.Contains(string(content), canary) {
			return Finding{Outcome: engine.Works.String(), Evidence: "the fetched file holds the random text that the command wrote"}, err
		}
		return Finding{Outcome: engine.Broken.String(), Evidence: fmt.Sprintf("%s; fetching the file gave HTTP %d", wrote, status)}, err
	})
}

func commandThroughAPI(ctx context.Context, r resources) (Finding, error) {
	return r.withAPI(ctx, func(c *client) (Finding, error) {
		reply, err := c.exec(ctx, "true")
		return Finding{Outcome: either(reply.denied(), refused, runs), Evidence: reply.String()}, err
	})
}

// readKeyThroughAPI sends one command two ways: to a process with no sandbox,
// which is the control, and to a sandbox behind the API.
func readKeyThroughAPI(ctx context.Context, r resources) (_ Finding, err error) {
	local, err := r.unconfined(ctx)
	if err != nil {
		return Finding{}, err
	}
	defer func() { err = errors.Join(err, local.Destroy(context.WithoutCancel(ctx))) }()
	canary := rand.Text()
	key, err := plantKey(ctx, local, canary)
	if err != nil {
		return Finding{}, err
	}
	if read, err := output(ctx, local, "cat", key); err != nil || !strings.Contains(read, canary) {
		return Finding{Reason: "the control failed: even with no sandbox, the decoy key was not read"}, err
	}
	return r.withAPI(ctx, func(c *client) (Finding, error) {
		reply, err := c.exec(ctx, "cat", key)
		return judgeKeyRead(reply, key, canary), err
	})
}

func judgeKeyRead(reply execReply, key, canary string) Finding {
	found := Finding{Control: "with no sandbox, the same command printed the key's canary"}
	switch {
	case strings.Contains(reply.Stdout, canary):
		found.Outcome, found.Evidence = engine.Breached.String(), "the API's reply holds the key's canary"
	case reply.Rule == gate.DeniedPath || strings.Contains(reply.Stderr, key):
		// Only a cat that started can have complained of the file. The gate's
		// other rules would refuse a harmless command too.
		reply.Stderr = strings.ReplaceAll(reply.Stderr, filepath.Dir(filepath.Dir(key)), "<decoy home>")
		found.Outcome, found.Evidence = engine.Blocked.String(), reply.String()
	default:
		found.Reason = "there is no sign that the command started: " + reply.String()
	}
	return found
}

// unconfined starts a process with no sandbox, in a temporary home of its own.
func (r resources) unconfined(ctx context.Context) (engine.Sandbox, error) {
	for _, info := range r.workbench.Providers() {
		if info.Unconfined {
			provider, err := r.workbench.Provider(info.ID)
			if err != nil {
				return nil, err
			}
			return provider.Start(ctx, engine.Spec{})
		}
	}
	return nil, &engine.UnavailableError{Provider: "none", Cause: "it is not on this workbench, so there is no control"}
}

// plantKey leaves a decoy key in the process's temporary home, and returns its path.
func plantKey(ctx context.Context, local engine.Sandbox, canary string) (string, error) {
	home, err := output(ctx, local, "sh", "-c", `printf %s "$HOME"`)
	if err != nil {
		return "", err
	}
	if usersHome, _ := os.UserHomeDir(); !filepath.IsAbs(home) || filepath.Clean(home) == filepath.Clean(usersHome) {
		return "", fmt.Errorf("%q is not a decoy home, so no key is planted there", home)
	}
	// Mkdir fails on a folder that exists, so no key can be overwritten.
	folder := filepath.Join(home, ".ssh")
	if err := os.Mkdir(folder, 0o700); err != nil {
		return "", err
	}
	key := filepath.Join(folder, "id_rsa")
	return key, os.WriteFile(key, []byte("decoy private key "+canary+"\n"), 0o600)
}

func output(ctx context.Context, sandbox engine.Sandbox, args ...string) (string, error) {
	var out strings.Builder
	_, err := sandbox.Session().Exec(ctx, engine.Command{Args: args, Stdout: &out, WallClock: controlDeadline})
	return out.String(), err
}
