package launch

import (
	"cmp"
	"encoding/csv"
	"path"
	"slices"
	"strings"
)

// Change is what a rewriter adds to a file.
type Change struct {
	// Options have a Key and a Value. A switch has the value "true".
	Options []Option
	// Network, unless it is the zero value, must be defined as well.
	Network Isolation
}

// Args returns the option as arguments of `docker run`.
func (o Option) Args() []string {
	name := cmp.Or(map[string]string{"volume": "-v", "env": "-e"}[o.Key], "--"+o.Key)
	switch {
	case Run.TakesValue[o.Key]:
		return []string{name, o.Value}
	case o.Value == "true":
		return []string{name}
	}
	return []string{name + "=" + o.Value}
}

// Holds reports whether the change has an option with o's key and value.
func (c Change) Holds(o Option) bool {
	return slices.ContainsFunc(c.Options, func(own Option) bool { return own.Key == o.Key && own.Value == o.Value })
}

// Supersedes reports whether an option of the file must go to make room for the change.
func (c Change) Supersedes(old Option) bool {
	return slices.ContainsFunc(c.Options, func(o Option) bool { return o.subject() != "" && o.subject() == old.subject() })
}

// subject names what an option sets, or is empty if such options add up.
func (o Option) subject() string {
	switch o.Key {
	case "cap-add", "cap-drop", "env":
		return ""
	case "security-opt":
		name, _ := SplitSecurityOption(o.Value)
		return o.Key + " " + name
	case "tmpfs":
		target, _, _ := strings.Cut(o.Value, ":")
		return "mount " + path.Clean(target)
	case "volume":
		_, target, _ := SplitVolume(o.Value)
		return "mount " + path.Clean(target)
	case "mount":
		fields, _ := MountFields(o.Value)
		return "mount " + path.Clean(fields.Get("target", "destination", "dst"))
	}
	return o.Key
}

// SplitSecurityOption reads name=value or the older name:value.
func SplitSecurityOption(s string) (name, value string) {
	if i := strings.IndexAny(s, "=:"); i >= 0 {
		return s[:i], s[i+1:]
	}
	return s, ""
}

// SplitVolume reads [source:]target[:mode], where the source may be a Windows path.
func SplitVolume(s string) (source, target, mode string) {
	drive := ""
	if len(s) > 3 && s[1] == ':' && (s[2] == '\\' || s[2] == '/' && strings.Contains(s[3:], ":/")) {
		drive, s = s[:2], s[2:]
	}
	parts := strings.SplitN(s, ":", 3)
	if len(parts) == 1 {
		return "", drive + s, ""
	}
	parts = append(parts, "")
	return drive + parts[0], parts[1], parts[2]
}

// Fields are the name=value parts of a --mount, in order.
type Fields []Field

// Field is one part of a --mount. A bare name has the value "true".
type Field struct{ Name, Value string }

// MountFields reads the value of a --mount.
func MountFields(s string) (Fields, error) {
	parts, err := csv.NewReader(strings.NewReader(s)).Read()
	var fields Fields
	for _, part := range parts {
		name, value, given := strings.Cut(part, "=")
		if !given {
			value = "true"
		}
		fields = append(fields, Field{strings.ToLower(strings.TrimSpace(name)), value})
	}
	return fields, err
}

// Get returns the last value given under any of the names.
func (f Fields) Get(names ...string) string {
	for _, field := range slices.Backward(f) {
		if slices.Contains(names, field.Name) {
			return field.Value
		}
	}
	return ""
}

// String returns the fields as the value of a --mount.
func (f Fields) String() string {
	parts := make([]string, len(f))
	for i, field := range f {
		parts[i] = field.Name + "=" + field.Value
		if strings.ContainsAny(parts[i], ",\"\n") {
			parts[i] = `"` + strings.ReplaceAll(parts[i], `"`, `""`) + `"`
		}
	}
	return strings.Join(parts, ",")
}

// Edit replaces a span of a file.
type Edit struct {
	Span
	Text string
}

// Apply returns source with the edits made. An edit that overlaps an earlier
// one starts where that one ends.
func Apply(source string, edits []Edit) string {
	slices.SortStableFunc(edits, func(a, b Edit) int { return a.Start - b.Start })
	var out strings.Builder
	at := 0
	for _, edit := range edits {
		out.WriteString(source[at:max(at, edit.Start)])
		out.WriteString(edit.Text)
		at = max(at, edit.End)
	}
	return out.String() + source[at:]
}
