// Package compose reads, rewrites and writes Compose files. It looks at the one
// file it is given: never at .env, env_file, include or another file's extends.
package compose

import (
	"cmp"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/template"

	"blastlab/engine"
	"blastlab/engine/config/internal/launch"
	"blastlab/engine/config/internal/node"
)

// Read returns the container of one service.
func Read(source string, request launch.Request) (launch.Launch, error) {
	var l launch.Launch
	root, err := node.YAML(source)
	if err != nil {
		return l, err
	}
	services := root.Get("services")
	if services.Kind != node.Map || len(services.Children) == 0 {
		return l, launch.Errorf(services.Line, "defines no service; a compose file needs a services: map with at least one entry")
	}
	chosen, err := launch.Pick(services.Keys(), request.Service)
	if err != nil {
		return l, err
	}
	service := services.Children[chosen]
	l.Service = service.Key
	for _, other := range services.Children {
		if other.Key != service.Key {
			l.Rule("services."+other.Key, other.Line, siblingRuling(service, other))
		}
	}
	if err := topLevel.Read(&l, "", root); err != nil {
		return l, err
	}
	if service, err = extend(&l, services, service, 0); err != nil {
		return l, err
	}
	expand := interpolator{launch: &l, given: request.Variables}
	service = service.MapText(expand.text)
	networks := root.Get("networks").MapText(expand.text)
	defineVolumes(&l, root.Get("volumes").MapText(expand.text))
	if err := cmp.Or(expand.err, serviceKeys.Read(&l, "", service)); err != nil {
		return l, err
	}
	l.Image = service.Get("image").Text
	traceSecrets(&l, root, expand.text)
	return l, cmp.Or(expand.err, attachNetworks(&l, service, networks))
}

var topLevel = node.Readers{
	"include": node.Ruled(launch.Unseen("never read: what the other files define is unseen")),
}.
	With("services networks volumes", node.Elsewhere).
	With("version name", node.Ruled(launch.Bookkeeping)).
	With("secrets configs models jobs", node.Ruled(launch.Irrelevant("counts only where the service uses it")))

// extend returns service with the settings of those it extends in this file.
func extend(l *launch.Launch, services, service node.Node, depth int) (node.Node, error) {
	const longestChain = 16
	extends := service.Get("extends")
	if extends.Kind == node.Null {
		return service, nil
	}
	if extends.Get("file").Exists() {
		l.Rule("extends", extends.Line, launch.Unapplied("the other file is never read; `docker compose config` prints the merged whole", engine.Surfaces()...))
		return service, nil
	}
	name := cmp.Or(extends.Text, extends.Get("service").Text)
	base := services.Get(name)
	switch {
	case !base.Exists():
		return service, launch.Errorf(extends.Line, "extends %.60q, which this file does not define", name)
	case depth == longestChain:
		return service, launch.Errorf(extends.Line, "extends goes round in a circle, or more than %d deep", longestChain)
	case len(base.Children)+len(service.Children) > launch.MaxSettings:
		return service, launch.TooMany(service.Line)
	}
	l.Rule("extends", extends.Line, launch.Ruling{Status: engine.SettingApplied, Note: "the other service's settings are listed with this one's"})
	base, err := extend(l, services, base, depth+1)
	return merge(base, service), err
}

// merge lays over on base: maps merge, lists add up, and a mount replaces one at its target.
func merge(base, over node.Node) node.Node {
	switch {
	case over.Kind == node.Scalar && base.Kind == node.Scalar && over.Key != "tmpfs", over.Overrides, over.Kind == node.Null, base.Kind == node.Null:
		return over
	case len(base.Children)+len(over.Children) > launch.MaxSettings, base.Kind != node.Map || over.Kind != node.Map:
		kept := slices.Clone(base.Items())
		if over.Key == "volumes" && len(kept)+len(over.Children) <= launch.MaxSettings {
			kept = slices.DeleteFunc(kept, func(old node.Node) bool {
				return slices.ContainsFunc(over.Children, func(item node.Node) bool { return volumeTarget(item) == volumeTarget(old) })
			})
		}
		over.Kind, over.Children = node.List, slices.Concat(kept, over.Items())
		return over
	}
	children := slices.DeleteFunc(slices.Clone(base.Children), func(old node.Node) bool { return over.Get(old.Key).Exists() })
	for _, child := range over.Children {
		children = append(children, merge(base.Get(child.Key), child))
	}
	over.Children = children
	return over
}

// interpolator fills in the variables that were given or have a default, and
// leaves each of the others as ${NAME}.
type interpolator struct {
	launch *launch.Launch
	given  map[string]string
	err    error
}

func (in *interpolator) text(n node.Node) string {
	// The library's work grows quickly with the number of variables in one value.
	const mostVariables = 32
	if count := strings.Count(n.Text, "$"); count == 0 || count > mostVariables {
		return n.Text
	}
	variables := template.ExtractVariables(map[string]any{"": n.Text}, nil)
	for name, v := range variables {
		if _, given := in.given[name]; !given && v.PresenceValue != "" {
			return n.Text
		}
	}
	expanded, err := template.SubstituteWithOptions(n.Text, func(name string) (string, bool) {
		if value, given := in.given[name]; given {
			return value, true
		}
		if variables[name].DefaultValue != "" && name != "HOME" && name != "PWD" {
			in.launch.AssumeDefault(name)
			return "", false
		}
		return "${" + name + "}", true
	}, template.WithoutLogging)
	if err != nil && in.err == nil {
		// The library's message quotes the value, which may be a secret.
		in.err = launch.Errorf(n.Line, "a $ here starts no valid variable; write ${NAME}, or $$ for a dollar sign")
	}
	return expanded
}
