package text_test

import (
	"errors"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"blastlab/engine/text"
)

type named struct {
	Name string `toml:"name"`
}

type document struct {
	named
	Tags    []string         `toml:"tags"`
	Wait    time.Duration    `toml:"wait"`
	Address netip.Addr       `toml:"address"`
	Limits  map[string]uint8 `toml:"limits"`
	Steps   []struct {
		Action string  `toml:"action"`
		Share  float64 `toml:"share,omitempty"`
		Checks []named `toml:"check"`
	} `toml:"step"`
}

const sample = `format = 1
name = """two
action = "lines" """"
tags = [
  "a", # ] not the end
  'b\',
]
wait = "2s"
limits = { "a.b" = 1, c = 2 }

[[step]]
action = "read"
share = 1
[[step.check]]
name = "x"

[[step]]
action = "write"
[[step.check]]
name = "y"
[[ step . check ]]
name = "z"
`

func TestDecodeTOML(t *testing.T) {
	var d document
	require.NoError(t, text.DecodeTOML("f.toml", sample, &d))
	if d.Wait != 2*time.Second || d.Limits["a.b"] != 1 || d.Steps[1].Checks[1].Name != "z" || d.Tags[1] != `b\` {
		t.Errorf("decoded %+v", d)
	}
}

func TestTOMLLine(t *testing.T) {
	for path, want := range map[string]int{
		"name": 2, "tags/1": 6, "wait": 8, "limits/a.b": 9, "step": 11, "step/1": 17, "step/1/action": 18,
		"step/0/check/0/name": 15, "step/1/check/1/name": 22, "action": 0, "step/2": 0,
	} {
		if got := text.TOMLLine(sample, strings.Split(path, "/")...); got != want {
			t.Errorf("%s is on line %d, want %d", path, got, want)
		}
	}
}

func TestDecodeTOMLPlacesFaults(t *testing.T) {
	swap := func(old, with string) string { return strings.Replace(sample, old, with, 1) }
	for source, want := range map[string]string{
		swap(`action = "read"`, `acton = "read"`): `f.toml:12: unknown key "step.acton"; did you mean "action"?`,
		swap(`action = "read"`, `action = 3`):     `f.toml:12: step.action must be text in quotes, not the number 3`,
		swap(`name = "y"`, `colour = "y"`):        `f.toml:20: unknown key "step.check.colour"; the keys here are name`,
		swap(`'b\'`, `true`):                      `f.toml:6: tags must be text in quotes, not true`,
		swap(`c = 2`, `c = 300`):                  `f.toml:9: limits.c must be a smaller number`,
		swap(`c = 2`, `c = -1`):                   `f.toml:9: limits.c must be zero or more`,
		swap(`"2s"`, `2`):                         `f.toml:8: wait: must be a duration such as "30s"`,
		"Name = 'x'":                              `f.toml:1: unknown key "Name"; did you mean "name"?`,
		"zz = 1\naa = 2":                          `f.toml:1: unknown key "zz"`,
		"\naddress = 'x'":                         `f.toml:2: address: ParseAddr`,
		"[step]\naction = 'x'":                    `f.toml:1: step must be a list of tables`,
		"\nname = x":                              `f.toml:2: expected value but found "x" instead; text needs quotes`,
		"name = “x”":                              `straight quotes`,
		"name = 'a'\nname = 'b'":                  `f.toml:2: `,
		"novel = 1\nformat = 2":                   `f.toml:2: format 2 was made by a newer blastlab`,
		"format = '1'":                            `f.toml:1: format must be the number 1`,
		`"\u001b[2J" = 1`:                         `unknown key "\x1b[2J"`,
		"tags = " + strings.Repeat("[", 500_000):  `f.toml:1: nested more than 32 levels deep`,
		strings.Repeat("a.", 100_000) + "a = 1":   `f.toml:1: nested more than 32 levels deep`,
	} {
		err := text.DecodeTOML("f.toml", source, new(document))
		var placed *text.Error
		if !errors.As(err, &placed) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v\nwant %s", err, want)
		}
	}
}

func FuzzDecodeTOML(f *testing.F) {
	f.Add(sample)
	f.Add(`a = [{b = "\`)
	f.Fuzz(func(t *testing.T, source string) {
		var placed *text.Error
		if err := text.DecodeTOML("f", source, new(document)); err != nil && !errors.As(err, &placed) {
			t.Fatalf("unplaced error: %v", err)
		}
	})
}
