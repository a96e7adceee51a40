package engine

import (
	"maps"
	"slices"
	"strings"
)

// Import is a user's own configuration, read from a file that is not a profile.
type Import struct {
	// File is the name to show, and Kind its format, such as "compose".
	File string
	Kind string
	// Image is the image that the file names, or that the user named in its place. It runs only as Config.Image.
	Image string
	// Spec holds the file's actual values, with decoys for its mounts and secrets.
	Spec Spec
	// Gaps are the file's settings that the Spec leaves out.
	Gaps []Gap
	// Settings accounts for every setting in the file.
	Settings []Setting
	Warnings []string
	Subject  Subject
	// Hidden holds the name of each value that came from another file, such as .env.
	Hidden map[string]string
}

// Conceal returns s with each hidden value replaced by its variable.
func (i Import) Conceal(s string) string {
	var pairs []string
	for _, value := range slices.SortedFunc(maps.Keys(i.Hidden), func(a, b string) int { return len(b) - len(a) }) {
		pairs = append(pairs, value, "${"+i.Hidden[value]+"}")
	}
	if pairs == nil {
		return s
	}
	return strings.NewReplacer(pairs...).Replace(s)
}

// SettingStatus says what became of one setting of an imported file.
type SettingStatus string

// The statuses.
const (
	SettingApplied     SettingStatus = "applied"
	SettingDecoy       SettingStatus = "decoy"
	SettingIrrelevant  SettingStatus = "irrelevant"
	SettingNotMeasured SettingStatus = "not-measured"
)

// Setting is one setting of an imported file. It never holds a secret's value.
type Setting struct {
	// Name and Value are as the file spells them.
	Name     string        `json:"name"`
	Value    string        `json:"value,omitempty"`
	Line     int           `json:"line,omitempty"`
	Status   SettingStatus `json:"status"`
	Note     string        `json:"note,omitempty"`
	Surfaces []Surface     `json:"surfaces,omitempty"`
	// Flag is the id of the flag that governs the same thing, if there is one.
	Flag string `json:"flag,omitempty"`
	// File is set when the setting comes from another file than the input, or from its image.
	File string `json:"file,omitempty"`
	// Finding marks host access that was withheld, which fails `check`.
	Finding bool `json:"finding,omitempty"`
	// Startup marks a command or a sidecar that the lab runs as part of the start-up.
	Startup bool `json:"startup,omitempty"`
}
