package text_test

import (
	"os/exec"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"

	"blastlab/engine/text"
)

func TestLineShowsWhatATerminalWouldObey(t *testing.T) {
	for in, want := range map[string]string{
		"plain, 日本語, \ufffd":   "plain, 日本語, \ufffd",
		"\x1b[2Jgone":          `\x1b[2Jgone`,
		"a\nb\tc\rd\x7f":       `a\nb\tc\rd\x7f`,
		"\u009b1m \u202egpj.x": `\u009b1m \u202egpj.x`,
		"bad\xff":              `bad\xff`,
		"tag\U000e0041\u2028":  `tag\U000e0041\u2028`,
	} {
		if got := text.Line(in); got != want {
			t.Errorf("Line(%q) = %q, want %q", in, got, want)
		}
	}
	if got, want := text.Block("a\n\tb\r\x07"), "a\n\tb\\r\\x07"; got != want {
		t.Errorf("Block = %q, want %q", got, want)
	}
}

func FuzzLine(f *testing.F) {
	f.Add("\x1b]0;title\x07\xc3")
	f.Fuzz(func(t *testing.T, s string) {
		line := text.Line(s)
		if !utf8.ValidString(line) || strings.ContainsFunc(line, unicode.IsControl) || text.Line(line) != line {
			t.Fatalf("Line(%q) = %q", s, line)
		}
	})
}

func TestShellQuoteSurvivesARealShell(t *testing.T) {
	words := []string{"", "plain", "a b", "it's", "$HOME", "`id`", "~", "*", "a\nb", `\`, "#x", "a;b", "é", "!x", "{a,b}"}
	script := `printf '%s\0'`
	for _, word := range words {
		script += " " + text.ShellQuote(word)
	}
	out, err := exec.Command("sh", "-c", script).Output()
	if want := strings.Join(words, "\x00") + "\x00"; err != nil || string(out) != want {
		t.Fatalf("got %q, %v; want %q", out, err, want)
	}
	assert.EqualValues(t, "/tmp:rw,size=64m", text.ShellQuote("/tmp:rw,size=64m"))
}

func TestMarkdown(t *testing.T) {
	for in, want := range map[string]string{
		"fork-bomb: 1.5 cores": "fork-bomb: 1.5 cores",
		"<b>a|b</b>":           `&lt;b&gt;a\|b&lt;/b&gt;`,
		"![x](http://a.test)":  `!\[x\](http\://a.test)`,
		"- *a*\n# b":           `\- \*a\*\\n\# b`,
		"1. `x` &amp;":         "1\\. \\`x\\` &amp;amp;",
	} {
		if got := text.Markdown(in); got != want {
			t.Errorf("Markdown(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestSuggest(t *testing.T) {
	known := []string{"read-only", "memory", "user", "pids-limit", "cpus"}
	for word, want := range map[string]string{
		"readonly": "read-only", "READ_ONLY": "read-only", "--memroy": "memory", "uesr": "user",
		"pids": "pids-limit", "cpu": "cpus", "banana": "", "": "", "x": "",
	} {
		if got := text.Suggest(word, known); got != want {
			t.Errorf("Suggest(%q) = %q, want %q", word, got, want)
		}
	}
}

func TestList(t *testing.T) {
	for n, want := range []string{"", "a", "a or b", "a, b or c"} {
		if got := text.List([]string{"a", "b", "c"}[:n], "or"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
