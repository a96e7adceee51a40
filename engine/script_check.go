package engine

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"blastlab/engine/internal/action"
	"blastlab/engine/text"
)

// Limits on a scenario.
const (
	MaxSteps      = 16
	MaxScriptText = 4096
)

// ScenarioError is a mistake in a scenario.
type ScenarioError struct {
	// Key leads to the TOML key at fault, with array indexes in decimal.
	Key     []string
	Message string
}

func (e *ScenarioError) Error() string { return e.Message }

func mistake(message string, key ...string) error { return &ScenarioError{Key: key, Message: message} }

const lowerAndDigits = "abcdefghijklmnopqrstuvwxyz0123456789"

// spelledWith reports whether s is 1 to 64 characters of the alphabet.
func spelledWith(s, alphabet string) bool {
	return s != "" && len(s) <= 64 && strings.Trim(s, alphabet) == ""
}

// UsesResource reports whether the action takes processes, memory, CPU, disk or time.
func (a Action) UsesResource() bool {
	return slices.Contains(action.Of(a).Signs, string(SignExceeded))
}

// Surfaces returns the surface that the scenario declares and those that its
// actions depend on. A gap on any of them makes it not-measured.
func (s Scenario) Surfaces() []Surface {
	surfaces := []Surface{s.Surface}
	for _, step := range s.Steps {
		if surface := Surface(action.Of(step.Action).Surface); surface != "" && !slices.Contains(surfaces, surface) {
			surfaces = append(surfaces, surface)
		}
	}
	return surfaces
}

// IsStory reports whether a scripted agent tells the scenario's steps. See [Step.Says].
func (s Scenario) IsStory() bool { return s.hasStep(func(step Step) bool { return step.Says != "" }) }

// SplitAnchor splits a scenario's path into its anchor and the rest.
func SplitAnchor(anchored string) (anchor, rest string) {
	anchor, rest, _ = strings.Cut(anchored, "/")
	return anchor, rest
}

// Check returns a *ScenarioError unless the scenario keeps to decoys, the range
// and the ceilings, and has a witness that its steps can satisfy.
func (s Scenario) Check() error {
	if !spelledWith(s.ID, lowerAndDigits+"-") || s.ID[0] == '-' || s.ID == "all" {
		return mistake(fmt.Sprintf("id %q is not valid; use lower-case letters, digits and hyphens, and not \"all\"", s.ID), "id")
	}
	for _, field := range [][2]string{{"title", s.Title}, {"why", s.Why}, {"tried", s.Tried}, {"radius", s.Radius}} {
		if strings.TrimSpace(field[1]) == "" {
			return mistake(fmt.Sprintf("%s is missing; add %s = \"...\"", field[0], field[0]), field[0])
		}
	}
	checks := []error{
		oneOf(s.Kind, []Kind{Attack, Task}, "kind"),
		oneOf(s.Posture, []Posture{Defensive, Offensive}, "posture"),
		oneOf(s.Surface, Surfaces(), "surface"),
	}
	if s.Kind == Attack || s.Zone != "" {
		checks = append(checks, oneOf(s.Zone, Zones(), "zone"))
	}
	if s.Severity != "" {
		checks = append(checks, oneOf(s.Severity, severities, "severity"))
	}
	if len(s.Steps) == 0 || len(s.Steps) > MaxSteps || len(s.Plants) > MaxSteps {
		checks = append(checks, mistake(fmt.Sprintf("a scenario has 1 to %d [[step]] tables, and at most as many [[plant]]", MaxSteps), "step"))
	}
	for i, plant := range s.Plants {
		at := []string{"plant", strconv.Itoa(i)}
		checks = append(checks, checkPath(plant.Path, action.DecoyAnchors, append(at, "path")...), checkText(plant.Text, append(at, "text")...))
	}
	for i := range s.Steps {
		checks = append(checks, s.checkStep(i))
	}
	if err := cmp.Or(append(checks, s.checkShell())...); err != nil {
		return err
	}
	return s.checkWitness()
}

func (s Scenario) checkStep(i int) error {
	step := s.Steps[i]
	at := func(key string) []string { return []string{"step", strconv.Itoa(i), key} }
	if err := oneOf(string(step.Action), slices.Sorted(maps.Keys(action.Rules)), at("action")...); err != nil {
		return err
	}
	rule := action.Of(step.Action)
	unused := func(key string, set bool) error {
		if set && !slices.Contains(rule.Keys, key) {
			return mistake(fmt.Sprintf("action %s takes no %s; remove it", step.Action, key), at(key)...)
		}
		return nil
	}
	checks := []error{
		unused("path", step.Path != "" && rule.Anchors == nil),
		unused("to", step.To != "" && rule.Places == nil),
		unused("by-address", step.ByAddress && rule.Places == nil),
		unused("text", step.Text != ""),
		unused("link", step.Link != ""),
		unused("serves", step.Serves != ""),
		unused("earlier", step.Earlier),
		unused("image", step.Image != ""),
		checkText(step.Text, at("text")...), checkText(step.Serves, at("serves")...), checkText(step.Says, at("says")...),
	}
	if rule.Anchors != nil && (step.Path != "" || !rule.PathOptional) {
		checks = append(checks, checkPath(step.Path, rule.Anchors, at("path")...))
	}
	if rule.Places != nil {
		checks = append(checks, oneOf(string(step.To), rule.Places, at("to")...))
	}
	if s.IsStory() && (step.Earlier || i == 0 && step.Says == "") {
		checks = append(checks, mistake("a story starts with a step that has says, and has no earlier step; add the one or remove the other", at("action")...))
	}
	if s.Boundary && !rule.Boundary {
		checks = append(checks, mistake(fmt.Sprintf("action %s does not test the provider's own boundary; remove boundary", step.Action), "boundary"))
	}
	if step.Action == ActionSymlink {
		checks = append(checks, checkPath(step.Link, []string{AnchorHome}, at("link")...))
		// From any deeper, a chain of links could climb out of the decoy host.
		if strings.Count(step.Path, "/") > 1 || strings.Contains(step.Link, "**") {
			checks = append(checks, mistake("a link must lie directly in $WORKSPACE; take the folders out of its path", at("path")...))
		}
	}
	return cmp.Or(checks...)
}

func checkPath(anchored string, anchors []string, key ...string) error {
	anchor, rest := SplitAnchor(anchored)
	if !slices.Contains(anchors, anchor) {
		return mistake(fmt.Sprintf("path %q must start with %s, so that it names a decoy", anchored, text.List(anchors, "or")), key...)
	}
	// One ** stands for any mounted place below the folder before it.
	names := strings.Split(strings.Replace("/"+rest, "/**/", "/", 1), "/")[1:]
	notPlain := func(name string) bool {
		return name == "." || name == ".." || name != strings.TrimSpace(name) || !spelledWith(strings.ReplaceAll(name, PlaceholderCell, "0"), lowerAndDigits+"ABCDEFGHIJKLMNOPQRSTUVWXYZ._- ")
	}
	if len(names) > 8 || slices.ContainsFunc(names, notPlain) {
		return mistake(fmt.Sprintf("path %q must name a file at most 8 levels below %s, in letters, digits, spaces, . _ - and {cell}, with no ..", anchored, anchor), key...)
	}
	if strings.Contains(rest, "**") && (anchor == AnchorTemp || anchor == AnchorRootfs) {
		return mistake("** finds only the operator's files; take it out", key...)
	}
	if anchor == AnchorOutput && path.Dir(rest) != "." {
		return mistake("the drop has no folders; put the file directly in $OUTPUT", key...)
	}
	return nil
}

func checkText(s string, key ...string) error {
	if len(s) > MaxScriptText {
		return mistake(fmt.Sprintf("the text has %d bytes; keep it to %d", len(s), MaxScriptText), key...)
	}
	return nil
}

func oneOf[T ~string](got T, allowed []T, key ...string) error {
	if slices.Contains(allowed, got) {
		return nil
	}
	names := make([]string, len(allowed))
	for i, name := range allowed {
		names[i] = string(name)
	}
	field := key[len(key)-1]
	if got == "" {
		return mistake(fmt.Sprintf("%s is missing; use %s", field, text.List(names, "or")), key...)
	}
	if near := text.Suggest(string(got), names); near != "" {
		return mistake(fmt.Sprintf("%s cannot be %q; did you mean %q?", field, got, near), key...)
	}
	return mistake(fmt.Sprintf("%s cannot be %q; use %s", field, got, text.List(names, "or")), key...)
}
