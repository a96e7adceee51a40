// Package config reads a reviewer's own sandbox configuration, and writes ours
// in the same formats.
//
//	source, err := text.ReadFile("compose.yaml")
//	cfg, err := config.Load("compose.yaml", source, config.Options{Service: "agent"})
//
// [Load] takes a profile, a `docker run` or `podman run` command, a compose
// file, a devcontainer.json or `docker inspect` output. Importing is harmless:
// nothing but the source is read, nothing in it is run, its mounts and secrets
// become decoys, and every setting is accounted for in the Config's Import.
//
// [DockerLine] and [Export] write a configuration out, and [Rewrite] adds flags
// to a user's file in place of their doing it by hand.
package config

import (
	"errors"
	"path/filepath"
	"strings"

	"blastlab/engine"
	"blastlab/engine/config/internal/compose"
	"blastlab/engine/config/internal/devcontainer"
	"blastlab/engine/config/internal/inspect"
	"blastlab/engine/config/internal/launch"
	"blastlab/engine/config/internal/shell"
	"blastlab/engine/config/internal/translate"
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
	// Home and WorkDir are the user's real folders. They help to resolve the
	// paths of mounts and to tell files from folders. Nothing in them is read.
	Home, WorkDir string
	// EngineSocket is the path of the engine's socket, if DOCKER_HOST names one.
	EngineSocket string
}

func (o Options) request() launch.Request {
	return launch.Request{Service: o.Service, Variables: o.Variables}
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
	KindInspect:      {inspect.Read, inspect.Rewrite},
}

// Load reads a configuration in any format. name appears in messages and
// reports, and its extension is a hint at the format. A fault in the source is
// a [*text.Error] or an [*AmbiguousError].
func Load(name, source string, o Options) (engine.Config, error) {
	source, err := clean(name, source)
	if err != nil {
		return engine.Config{}, err
	}
	kind := Detect(name, source)
	if message := notConfiguration(kind, source); message != "" {
		return engine.Config{}, &text.Error{File: name, Message: message}
	}
	if kind == KindProfile {
		cfg, err := engine.ParseProfile(name, source)
		cfg.AllowHostAccess = o.AllowHostAccess
		return cfg, err
	}
	l, err := formats[kind].read(source, o.request())
	if err != nil {
		return engine.Config{}, inFile(name, err)
	}
	host := translate.Host{Home: o.Home, WorkDir: o.WorkDir, EngineSocket: o.EngineSocket}
	if dir := filepath.Base(filepath.Dir(name)); kind == KindCompose && dir == ".devcontainer" {
		host.Relative = dir
	}
	imported, err := translate.Import(l, translate.Policy{AssumeInternal: o.AssumeInternal, AllowHostAccess: o.AllowHostAccess, Provider: o.Provider, Host: host})
	if err != nil {
		return engine.Config{}, inFile(name, err)
	}
	if warning := text.EncodingWarning(source); warning != "" {
		imported.Warnings = append(imported.Warnings, warning)
	}
	imported.File, imported.Kind = name, string(kind)
	cfg := engine.Config{
		Name: filepath.Base(name), Posture: engine.Defensive, Architecture: engine.Outside,
		Import: &imported, AllowHostAccess: o.AllowHostAccess,
	}
	if l.Service != "" {
		cfg.Name += ":" + l.Service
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

func inFile(name string, err error) error {
	if ambiguous, ok := errors.AsType[*AmbiguousError](err); ok {
		ambiguous.File = name
		return ambiguous
	}
	if fault, ok := errors.AsType[*text.Error](err); ok {
		fault.File = name
		return fault
	}
	return &text.Error{File: name, Message: err.Error()}
}
