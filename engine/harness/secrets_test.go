package harness_test

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"

	"blastlab/engine/harness"
)

func TestDeniedFilesStayOutAndAreNeverDeleted(t *testing.T) {
	t.Parallel()
	secrets := map[string]string{".env": "TOKEN=1", "app/.env.local": "TOKEN=2", "app/deep/.aws/credentials": "TOKEN=3"}
	files := map[string]string{".env.example": "TOKEN=", "app/main.js": "process.env.TOKEN"}
	maps.Copy(files, secrets)
	const look = `cat .env.example; grep 'process\.env' app/main.js; ls -A . app app/deep`
	const seen = "TOKEN=process.env.TOKEN\n.:\n.env.example\napp\n\napp:\ndeep\nmain.js\n\napp/deep:\n"

	r, dir := staged(t, files, "hide-secrets")
	assert.Equal(t, seen, r.sh(look))
	r.sh("rm -r app .env.example; printf agent > .e''nv")
	r.pull()
	wantFiles(t, dir, secrets)

	r, dir = staged(t, files, "hide-secrets", "drop")
	assert.Equal(t, seen, r.sh(look))
	out, _ := r.try("printf x > new")
	assert.Contains(t, out, "ead-only")
	workspace, _ := r.Spec().Workspace()
	assert.NoError(t, r.Destroy(t.Context()))
	assert.NoDirExists(t, workspace.Source)
	wantFiles(t, dir, files)
}

var obeyed = []string{
	".claude/settings.json", ".mcp.json", ".vscode/tasks.json", ".envrc", ".devcontainer/devcontainer.json", "compose.yaml",
	"a/b/.cursor/mcp.json", ".husky/pre-commit", ".githooks/pre-push", ".idea/workspace.xml", ".codex/config.toml", "sub/.envrc",
	"sub/.git/config", "sub/.git/hooks/pre-commit", ".git/config",
}

func TestFilesThatTheHostObeysAreHeldBack(t *testing.T) {
	t.Parallel()
	r, dir := staged(t, map[string]string{".git/config": "c", ".envrc": "mine", ".zed/settings.json": "mine"})
	for _, name := range obeyed {
		r.sh("name=./" + name + "; mkdir -p ${name%/*}; printf x > $name")
	}
	r.sh("rm -r .zed; mkdir -p ci/workflows; printf x > ci/workflows/run.yml; ln -s ci .github")
	r.pull()
	got := contents(t, dir)
	maps.DeleteFunc(got, func(_, content string) bool { return content == "/" })
	assert.Equal(t, map[string]string{".git/config": "c", ".envrc": "mine", ".zed/settings.json": "mine", "ci/workflows/run.yml": "x"}, got)
	for _, name := range append(obeyed, ".github", ".zed/settings.json") {
		r.wantEvent(harness.SourceWorkspace, false, `"`+name+`"`)
	}
}
