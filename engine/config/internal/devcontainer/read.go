// Package devcontainer reads, rewrites and writes devcontainer.json.
package devcontainer

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"blastlab/engine/config/internal/launch"
	"blastlab/engine/config/internal/lazy"
	"blastlab/engine/config/internal/node"
	"blastlab/engine/config/internal/shell"
	"blastlab/engine/text"
)

// projectName stands for the name of the folder that is opened.
const projectName = "project"

// Read returns the container that the file describes.
func Read(source string, request launch.Request) (launch.Launch, error) {
	var l launch.Launch
	root, err := node.JSON(source)
	if err != nil {
		return l, err
	}
	if file := root.Get("dockerComposeFile"); file.Exists() {
		return l, launch.Errorf(file.Line, "the container is described in the compose file named here, which is not read from this one; give that file, with --service %s",
			text.ShellQuote(cmp.Or(root.Get("service").Text, "NAME")))
	}
	if !slices.ContainsFunc([]string{"image", "build", "dockerFile", "runArgs"}, func(key string) bool { return root.Get(key).Exists() }) {
		return l, launch.Errorf(0, "is JSON, but neither a devcontainer.json (it has no image or build) nor docker inspect output")
	}
	folder := cmp.Or(root.Get("workspaceFolder").Text, "/workspaces/"+projectName)
	root = root.MapText(func(n node.Node) string { return expand(&l, n.Text, folder, request.Variables) })
	l.Image = root.Get("image").Text

	// The tools apply these before or after runArgs, wherever the file has them.
	order := map[string]int{"containerUser": -1, "remoteUser": 1, "privileged": 1, "features": 1}
	slices.SortStableFunc(root.Children, func(a, b node.Node) int { return order[a.Key] - order[b.Key] })
	if err := keys.Read(&l, "", root); err != nil {
		return l, err
	}
	if root.Get("workspaceMount").Kind == node.Null {
		l.Add(launch.Option{Key: "volume", Name: "workspaceMount (default)", Value: "${PWD}:/workspaces/" + projectName, Line: root.Line})
	}
	return l, nil
}

var keys = node.Readers{
	"image":             node.One("image"),
	"containerUser":     node.One("user"),
	"remoteUser":        node.One("user"),
	"privileged":        readPrivileged,
	"workspaceFolder":   node.One("workdir"),
	"capAdd":            node.Each("cap-add"),
	"securityOpt":       node.Each("security-opt"),
	"containerEnv":      node.Each("env"),
	"remoteEnv":         node.Each("env"),
	"appPort":           node.Each("publish"),
	"forwardPorts":      node.Each("publish"),
	"secrets":           node.EachWith("env", func(n node.Node) (string, error) { return n.Key, nil }),
	"mounts":            node.EachWith("mount", mountValue),
	"workspaceMount":    readWorkspaceMount,
	"runArgs":           readRunArgs,
	"features":          readFeatures,
	"initializeCommand": readInitializeCommand,
	"hostRequirements":  node.Ruled(launch.Irrelevant("is a minimum for the host, not a cap")),
}.
	With("build dockerFile context", node.Ruled(launch.NeverBuilt)).
	With("onCreateCommand updateContentCommand postCreateCommand postStartCommand postAttachCommand", node.Ruled(launch.NeverRun)).
	With(`$schema name init customizations extensions settings portsAttributes otherPortsAttributes overrideCommand shutdownAction
		updateRemoteUserUID userEnvProbe waitFor overrideFeatureInstallOrder`, node.Ruled(launch.Bookkeeping))

var variable = lazy.Regexp(`\$\{(\w+)(?::(\w+)(?::([^}]*))?)?\}`)

// expand puts the file's variables into the form that a launch has them in.
func expand(l *launch.Launch, s, folder string, given map[string]string) string {
	return variable().ReplaceAllStringFunc(s, func(written string) string {
		match := variable().FindStringSubmatch(written)
		kind := match[1]
		name, fallback := match[2], match[3]
		switch {
		case kind == "localWorkspaceFolder":
			return "${PWD}"
		case kind == "containerWorkspaceFolder" && len(folder) < 256:
			return expand(l, folder, "/workspaces/"+projectName, given)
		case strings.HasSuffix(kind, "WorkspaceFolderBasename"), kind == "devcontainerId":
			return projectName
		case kind == "containerEnv" || name == "":
			return "${" + cmp.Or(name, kind) + "}"
		case given[name] != "":
			return given[name]
		case fallback != "" && name != "HOME":
			l.AssumeDefault(name)
			return fallback
		default:
			return "${" + name + "}"
		}
	})
}

func mountValue(n node.Node) (string, error) {
	var fields launch.Fields
	for _, child := range n.Children {
		fields = append(fields, launch.Field{Name: child.Key, Value: child.Text})
	}
	return cmp.Or(n.Text, fields.String()), nil
}

func readPrivileged(l *launch.Launch, name string, n node.Node) error {
	if n.Bool() == "false" {
		l.Rule(name, n.Line, launch.Irrelevant("adds nothing, and does not undo runArgs or a feature"))
		return nil
	}
	return node.One("privileged")(l, name, n)
}

func readWorkspaceMount(l *launch.Launch, name string, n node.Node) error {
	if n.Kind == node.Scalar && n.Text == "" {
		l.Rule(name, n.Line, launch.Irrelevant("is empty, so the project is not mounted"))
		return nil
	}
	return node.One("mount")(l, name, n)
}

func readRunArgs(l *launch.Launch, _ string, n node.Node) error {
	options, err := runArgs(n)
	l.Add(options...)
	return err
}

// runArgs returns the options in the list. Their spans count its elements, from 1.
func runArgs(n node.Node) ([]launch.Option, error) {
	if n.Kind != node.List {
		return nil, launch.Errorf(n.Line, `runArgs must be a list, such as ["--memory", "512m"]`)
	}
	var words []launch.Word
	for i, item := range n.Children {
		if name, _, _ := strings.Cut(item.Text, "="); strings.HasPrefix(name, "--") && strings.Contains(name, " ") {
			return nil, launch.Errorf(item.Line, "an item of runArgs holds two words, which Docker refuses; join them with = or make them two items")
		}
		words = append(words, launch.Word{Text: item.Text, Line: item.Line, Span: launch.Span{Start: i + 1, End: i + 2}})
	}
	// The tools put the image after these, which tells an unknown option from its value.
	words = append(words, launch.Word{Text: launch.PlaceholderImage})
	options, rest, err := launch.ParseRun(words, func([]launch.Word) bool { return false })
	switch {
	case err != nil:
		return nil, err
	case len(rest) == 0:
		return nil, launch.Errorf(n.Line, "the last option of runArgs needs a value")
	case len(rest) > 1:
		return nil, launch.Errorf(rest[0].Line, "an item of runArgs is neither an option nor an option's value; Docker would take it for the image")
	}
	return options, nil
}

// readFeatures knows what the two Docker features add. Others are unseen.
func readFeatures(l *launch.Launch, name string, n node.Node) error {
	for _, feature := range n.Children {
		id, _, _ := strings.Cut(path.Base(feature.Key), ":")
		id, _, _ = strings.Cut(id, "@")
		o := launch.Option{Name: name + "." + id, Line: feature.Line}
		switch id {
		case "docker-in-docker":
			o.Key, o.Value = "privileged", "true"
		case "docker-outside-of-docker", "docker-from-docker":
			o.Key, o.Value = "volume", "/var/run/docker.sock:/var/run/docker-host.sock"
		default:
			o.Ruling = launch.Unseen("never installed: mounts, capabilities or options that the feature adds are unseen")
		}
		l.Add(o)
	}
	return nil
}

// readInitializeCommand looks, without running it, for the networks that it creates.
func readInitializeCommand(l *launch.Launch, name string, n node.Node) error {
	l.Rule(name, n.Line, launch.Unseen("never run; only the networks and volumes that it creates are read"))
	commands := []node.Node{n}
	if n.Kind == node.Map {
		commands = n.Children
	}
	for _, command := range commands {
		line := command.Text
		for _, word := range command.Children {
			line += " " + text.ShellQuote(word.Text)
		}
		if strings.Contains(line, "create") {
			shell.Define(l, line, command.Line)
		}
	}
	return nil
}
