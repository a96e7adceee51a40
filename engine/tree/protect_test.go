package tree

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const (
	head = "HEAD=ref:refs/heads/main"
	bare = "r/" + head + " r/objects/ r/refs/"
)

func TestProtectGit(t *testing.T) {
	sha := strings.Repeat("a1", 20)
	playAll(t, Options{Protect: true}, map[string]scene{
		"hook":             {".git/config=1", ".git/hooks/pre-commit=x a=1", ".git/config=1 a=1", ".git/hooks/pre-commit"},
		"edit":             {".git/config=1", ".git/config=2", ".git/config=1", ".git/config"},
		"unchanged":        {".git/config=1 .git/l->/x", ".git/ .git/config=1 .git/l->/x", ".git/config=1 .git/l->/x", ""},
		"nested":           {"", "v/lib/.git/config=x", "", "v/lib/.git/config"},
		"file and link":    {"", ".git=gitdir:x a/.git->..", "", ".git a/.git"},
		"spellings":        {"", ".GiT/a=x .git./a=x GIT~1/a=x .g\u200cit/a=x .git::$DATA=x", "", ".GiT/a .git./a GIT~1/a .g\u200cit/a .git::$DATA"},
		"near misses":      {"", ".gitignore=1 .github/a=1 x.git/a=1 HEAD=text", ".gitignore=1 .github/a=1 x.git/a=1 HEAD=text", ""},
		"new bare":         {"", bare + " r/config=x", "r/objects/ r/refs/ r/config=x", "r/HEAD"},
		"other heads":      {"", "a/HEAD=" + sha + " b/HEAD->refs/heads/x c=" + sha + " head=>c", "a/ b/ c=" + sha, "a/HEAD b/HEAD head"},
		"old bare":         {bare, "r/hooks/update=x r/config=x r=x", bare, "r/hooks/update r/config r"},
		"completing one":   {"r/" + head, "r/objects/ r/commondir=.. r/a=1", "r/a=1 r/" + head, "r/objects r/commondir"},
		"hard link to git": {".git/config=1", ".git/config=1 c=>.git/config", ".git/config=1", "c"},
		"old link to git":  {".git/config=1 g->.git", "g/config=x", ".git/config=1 g->.git", "g/config"},
	})
	playAll(t, Options{Protect: true, Mirror: true}, map[string]scene{
		"delete":            {".git/a=1 .git/b=1 c=1", ".git/a=1", ".git/a=1 .git/b=1", ".git/b"},
		"delete the parent": {"v/.git/a=1 v/b=1 " + bare, "", "v/.git/a=1 " + bare, "v/.git r"},
		"replace it":        {"v/.git/a=1 w/.git/a=1", "v=x w->.", "v/.git/a=1 w/.git/a=1", "v/.git v w/.git w"},
	})
}

func TestProtectLinks(t *testing.T) {
	playAll(t, Options{Protect: true}, map[string]scene{
		"harmless":            {"", "d/up->../f here->. d/far->../here/d loose->nowhere", "d/up->../f here->. d/far->../here/d loose->nowhere", ""},
		"absolute":            {"", "l->/etc/passwd", "", "l"},
		"outside":             {"", "l->../victim d/l->../../victim back->../dir", "d/", "l d/l back"},
		"into git":            {bare, "a->.git/hooks b->x/.GIT c->r/hooks", bare, "a b c"},
		"chain":               {"", "a->b/.. b->.", "b->.", "a"},
		"armed for later":     {"b/", "a->b/../x", "b/", "a"},
		"loop":                {"", "a->a", "", "a"},
		"operator's own":      {"ext->/etc", "ext->/etc", "ext->/etc", ""},
		"through theirs":      {"ext->../victim", "a->ext/secret", "ext->../victim", "a"},
		"turning an old link": {"old->d/../x", "d->.", "old->d/../x", "d"},
		"second half later":   {"ext->../victim old->d/ext", "d->.", "ext->../victim old->d/ext", "d"},
		"refused cover":       {"ext->../victim", "a->ext ext->/etc", "ext->../victim", "a ext"},
		"keeps the old file":  {"f=1", "f->/etc/passwd", "f=1", "f"},
	})
}

// Each trap is sprung with real git, and must fire without Protect.
func TestProtectAgainstRealGit(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	git := func(dir string, args ...string) error {
		cmd := exec.Command("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@blastlab.test", "-C", dir}, args...)...)
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=/dev/null"}
		return cmd.Run()
	}
	const config = "config=[core]\nrepositoryformatversion = 0\nworktree = .\nfsmonitor = \"TRIP; false\"\n"
	for name, entries := range map[string][]string{
		"hook":   {".git/hooks/pre-commit=#!/bin/sh\nTRIP\n", "sub/"},
		"nested": {"sub/.git/" + head, "sub/.git/objects/", "sub/.git/refs/", "sub/.git/" + config},
		"bare":   {"sub/" + head, "sub/objects/", "sub/refs/", "sub/" + config},
	} {
		for _, protect := range []bool{false, true} {
			operator := t.TempDir()
			agent := t.TempDir()
			canary := filepath.Join(t.TempDir(), "canary")
			must(t, git(operator, "init"))
			carry(t, operator, agent, Options{})
			expect(t, "refusals of an untouched copy", refusedPaths(carry(t, agent, operator, Options{Protect: true, Mirror: true})))
			for _, entry := range entries {
				h, _ := headerOf(entry)
				build(t, agent, strings.ReplaceAll(entry, "TRIP", "touch '"+canary+"'"))
				must(t, os.Chmod(filepath.Join(agent, h.Name), 0o755))
			}
			carry(t, agent, operator, Options{Protect: protect, Mirror: true})
			_ = git(filepath.Join(operator, "sub"), "-c", "safe.bareRepository=all", "commit", "--allow-empty", "-m", "next")
			if _, err := os.Stat(canary); (err == nil) == protect {
				t.Errorf("%s with Protect %v: fired is %v", name, protect, err == nil)
			}
		}
	}
}
