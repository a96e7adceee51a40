// Package config reads a reviewer's own sandbox configuration, and writes ours
// in the same formats.
//
//	source, err := text.ReadFile("compose.yaml")
//	cfg, err := config.Load("compose.yaml", source, config.Options{Service: "agent"})
//
// [Load] takes a profile, a `docker run` or `podman run` command, a compose
// file, a devcontainer.json, a GitHub Actions workflow or `docker inspect`
// output. Importing is harmless: other files are read only inside the input's
// project, mounts and secrets become decoys, and every setting is accounted for
// in the Config's Import. Nothing is run, unless [Options.Real] asks for it.
//
// [DockerLine] and [Export] write a configuration out, and [Rewrite] adds flags
// to a user's file in place of their doing it by hand.
package config

import (
	"strings"
	"time"

	"blastlab/engine"
	"blastlab/engine/config/internal/compose"
	"blastlab/engine/config/internal/devcontainer"
	"blastlab/engine/config/internal/inspect"
	"blastlab/engine/config/internal/kubernetes"
	"blastlab/engine/config/internal/launch"
	"blastlab/engine/config/internal/shell"
	"blastlab/engine/config/internal/workflow"
	"blastlab/engine/text"
)

// Kind is a format. It is the Kind of an [engine.Import].
type Kind string

// The formats.
const (
	KindProfile      Kind = "profile"
	KindDockerRun    Kind = "docker-run"
	KindCompose      Kind = "compose"
	KindDevcontainer Kind = "devcontainer"
	KindInspect      Kind = "inspect"
	KindWorkflow     Kind = "workflow"
	KindKubernetes   Kind = "kubernetes"
	// KindReport is a saved report, which is recognised but is no configuration.
	KindReport Kind = "report"
)

// Options holds what a file leaves open. The zero value assumes nothing.
type Options struct {
	// Service picks one of several containers, by name or by position from 1.
	Service string
	// AssumeInternal names networks that the file uses and does not define.
	AssumeInternal []string
	// AllowHostAccess lets privileged mode, host namespaces, devices and extra
	// capabilities into the Spec. Without it they are findings.
	AllowHostAccess bool
	// Variables stand in for the environment, which is never read.
	Variables map[string]string
	// Provider is the id of the provider that will measure the file. It decides
	// whether a --runtime counts as applied.
	Provider string
	// Home and WorkDir are the user's real folders. They help to resolve paths.
	// Without a WorkDir, no file but the source is read.
	Home, WorkDir string
	// EngineSocket is the path of the engine's socket, if DOCKER_HOST names one.
	EngineSocket string
	// ComposeFiles merge over a compose file, in place of its override file.
	ComposeFiles []string

	// Images, if set, lets a local image's USER, ENV and labels count. The fields below need it.
	Images *Images
	// Image names the local image to measure in.
	Image string
	// Real has the file's own images, entrypoint, hooks, sidecars and networks
	// run. Load builds an image that comes from a Dockerfile.
	Real bool
	// Container says that the source is the inspect output of running containers, whose files are to be copied.
	Container bool
	// AllowedHost is a name on the user's allowlist, under which the range answers.
	AllowedHost string
	// Copy names further files of the project that the start-up needs.
	Copy           []string
	StartupTimeout time.Duration
}

// AmbiguousError reports a file with several containers. Load it again with
// one of its Services as [Options.Service].
type AmbiguousError = launch.AmbiguousError

type format struct {
	read    func(string, launch.Request) (launch.Launch, error)
	rewrite func(string, launch.Request, launch.Change) (string, error)
}

var formats = map[Kind]format{
	KindDockerRun:    {shell.Read, shell.Rewrite},
	KindCompose:      {compose.Read, compose.Rewrite},
	KindDevcontainer: {devcontainer.Read, devcontainer.Rewrite},
	KindKubernetes:   {kubernetes.Read, kubernetes.Rewrite},
	KindInspect:      {inspect.Read, inspect.Rewrite},
	KindWorkflow:     {workflow.Read, workflow.Rewrite},
}

// Load reads a configuration in any format. name appears in messages and
// reports, and its extension is a hint at the format. A fault in the source is
// a [*text.Error] or an [*AmbiguousError].
func Load(name, source string, o Options) (engine.Config, error) {
	r, err := prepare(name, source, o)
	if err != nil {
		return engine.Config{}, err
	}
	if r.kind == KindProfile {
		cfg, err := engine.ParseProfile(name, r.source)
		if err != nil {
			return cfg, err
		}
		cfg.AllowHostAccess = o.AllowHostAccess
		return o.OnImage(cfg)
	}
	if err := r.read(); err != nil {
		return engine.Config{}, r.fault(err)
	}
	cfg, err := r.config(r.launch)
	if err != nil {
		return cfg, r.fault(err)
	}
	return cfg, nil
}

// clean gives pasted text the same limit and decoding as a file gets, and undoes
// what a web page does to it. Every line keeps its number.
func clean(name, source string) (string, error) {
	if len(source) > text.MaxInput {
		return "", text.TooLarge(name)
	}
	source, err := text.Decode([]byte(source))
	if err != nil {
		return "", &text.Error{File: name, Message: err.Error()}
	}
	return strings.ReplaceAll(text.Unfence(source), "\u00a0", " "), nil
}
