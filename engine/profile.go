package engine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/BurntSushi/toml"

	"blastlab/engine/text"
)

// profileFile is a profile as it is stored.
type profileFile struct {
	Format       int                    `toml:"format"`
	Name         string                 `toml:"name"`
	Summary      string                 `toml:"summary,omitempty"`
	Posture      Posture                `toml:"posture,omitempty"`
	Architecture Architecture           `toml:"architecture,omitempty"`
	Flags        map[string]storedValue `toml:"flags,omitempty"`
	Scope        Scope                  `toml:"scope,omitempty"`
}

// storedValue is a flag's value in a profile: true for its default, false for
// off, or a string, a number or a list of strings.
type storedValue struct {
	off, given, unusable bool
	text                 string
}

// UnmarshalTOML accepts any type, so that a wrong one is reported with its flag's line.
func (v *storedValue) UnmarshalTOML(raw any) error {
	switch raw := raw.(type) {
	case bool:
		v.off = !raw
	case string, int64, float64:
		v.given, v.text = true, fmt.Sprint(raw)
	case []any:
		items := make([]string, len(raw))
		for i, item := range raw {
			word, isString := item.(string)
			items[i], v.unusable = word, v.unusable || !isString
		}
		v.given, v.text = true, strings.Join(items, listSeparator)
	default:
		v.unusable = true
	}
	return nil
}

// ParseProfile reads a profile's TOML. A mistake is a *text.Error with its line.
// A profile with no name takes its file's.
func ParseProfile(file, source string) (Config, error) {
	var stored profileFile
	if err := text.DecodeTOML(file, source, &stored); err != nil {
		return Config{}, err
	}
	at := func(err error, key ...string) (Config, error) {
		return Config{}, &text.Error{File: file, Line: text.TOMLLine(source, key...), Message: err.Error()}
	}
	config := Config{
		Name:         cmp.Or(stored.Name, strings.TrimSuffix(path.Base(file), ".toml")),
		Summary:      stored.Summary,
		Architecture: cmp.Or(stored.Architecture, Outside),
		Scope:        stored.Scope,
	}
	if config.Architecture != Inside && config.Architecture != Outside {
		return at(fmt.Errorf("unknown architecture %q; use inside or outside", stored.Architecture), "architecture")
	}
	if key, err := stored.Scope.check(); err != nil {
		return at(err, "scope", key)
	}
	posture, err := ParsePosture(string(cmp.Or(stored.Posture, Defensive)))
	if err != nil {
		return at(err, "posture")
	}
	config = config.WithPosture(posture)
	for _, id := range slices.Sorted(maps.Keys(stored.Flags)) {
		if config, err = stored.Flags[id].applyTo(config, id); err != nil {
			return at(err, "flags", id)
		}
	}
	return config, nil
}

func (v storedValue) applyTo(config Config, id string) (Config, error) {
	switch {
	case v.unusable:
		return config, errors.New("flag " + id + " has a value of the wrong type; give true, false, a string, a number or a list of strings")
	case v.off:
		return config.Change(nil, []string{id})
	case v.given:
		return config.Change([]string{id + "=" + v.text}, nil)
	}
	return config.Change([]string{id}, nil)
}

// Profile returns the configuration as a profile's TOML. Of an import it keeps
// what flags can say.
func (c Config) Profile() string {
	var out strings.Builder
	head := profileFile{Format: Format, Name: c.Name, Summary: c.Summary}
	if c.Posture == Offensive {
		head.Posture = Offensive
	}
	if c.Architecture == Inside {
		head.Architecture = Inside
	}
	out.WriteString(encodeTOML(head) + "\n[flags]\n")
	for _, flag := range flagTable() {
		if choice, on := c.Choice(flag.ID); on {
			fmt.Fprintf(&out, "%s = %s\n", flag.ID, flag.storedForm(choice.Value))
		} else if c.Posture == Offensive && flag.Group == GroupOffensive {
			fmt.Fprintf(&out, "%s = false\n", flag.ID)
		}
	}
	scope := encodeTOML(c.Scope)
	if c.Scope.Denied != nil && len(c.Scope.Denied) == 0 {
		scope += "denied = []\n"
	}
	if scope != "" {
		out.WriteString("\n[scope]\n" + scope)
	}
	return out.String()
}

func (f Flag) storedForm(value string) string {
	switch {
	case f.Value == "":
		return "true"
	case f.Value.IsList():
		items := splitList(value)
		for i, item := range items {
			items[i] = strconv.Quote(item)
		}
		return "[" + strings.Join(items, ", ") + "]"
	}
	return strconv.Quote(value)
}

func encodeTOML[T profileFile | Scope](v T) string {
	// Neither type holds anything that TOML cannot.
	encoded, _ := toml.Marshal(v)
	return string(encoded)
}
