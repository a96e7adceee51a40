package config

import (
	"slices"

	"blastlab/engine"
	"blastlab/engine/config/internal/launch"
)

// Removal is a configuration with some of its settings taken out.
type Removal struct {
	Settings []engine.Setting
	Config   engine.Config
}

// Removals returns a file's configuration without each of the things that it
// lets in: a mount other than the workspace, one of several networks, its secret
// variables, its published ports. If there are several, the last is without them all.
func Removals(name, source string, o Options) ([]Removal, error) {
	r, err := prepare(name, source, o)
	if err != nil || r.kind == KindProfile {
		return nil, err
	}
	if err := r.read(); err != nil {
		return nil, r.fault(err)
	}
	whole, err := r.config(r.launch)
	if err != nil {
		return nil, r.fault(err)
	}
	var removals []Removal
	var all []int
	for _, group := range r.openings() {
		if removal, ok := r.without(whole, group); ok {
			removals, all = append(removals, removal), append(all, group...)
		}
	}
	if removal, ok := r.without(whole, all); ok && len(removals) > 1 {
		removals = append(removals, removal)
	}
	return removals, nil
}

// openings returns the options that let something in, by index, in the groups in which they are removed.
func (r *reading) openings() (groups [][]int) {
	const mostMounts = 12
	var variables, ports []int
	var networks [][]int
	for i, o := range r.launch.Options {
		switch o.Key {
		case "volume", "mount", "secret", "use-api-socket":
			if len(groups) < mostMounts {
				groups = append(groups, []int{i})
			}
		case "env", "env-file", "env-host":
			if one, err := r.translate(launch.Launch{Options: []launch.Option{o}}); err == nil && len(one.Spec.Env) > 0 {
				variables = append(variables, i)
			}
		case "network":
			networks = append(networks, []int{i})
		case "publish", "publish-all":
			ports = append(ports, i)
		}
	}
	// Without its only network, a container would be on the default one.
	if len(networks) > 1 && len(networks) < mostMounts {
		groups = append(groups, networks...)
	}
	return append(groups, variables, ports)
}

// without returns false if leaving the options out changes nothing, or takes the workspace away.
func (r *reading) without(whole engine.Config, options []int) (Removal, bool) {
	l := r.launch
	l.Options = nil
	for i, o := range r.launch.Options {
		if !slices.Contains(options, i) {
			l.Options = append(l.Options, o)
		}
	}
	cfg, err := r.config(l)
	if err != nil {
		return Removal{}, false
	}
	before, _ := whole.Import.Spec.Workspace()
	after, _ := cfg.Import.Spec.Workspace()
	removed := slices.DeleteFunc(slices.Clone(whole.Import.Settings), func(s engine.Setting) bool {
		return slices.ContainsFunc(cfg.Import.Settings, func(kept engine.Setting) bool {
			return kept.Name == s.Name && kept.Value == s.Value && kept.Line == s.Line && kept.File == s.File
		})
	})
	return Removal{removed, cfg}, len(removed) > 0 && (before == after || before.Source != engine.DecoyProject)
}
