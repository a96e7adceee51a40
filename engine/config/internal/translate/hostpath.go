package translate

import (
	"path"
	"slices"
	"strings"

	"blastlab/engine"
	"blastlab/engine/config/internal/launch"
	"blastlab/engine/config/internal/lazy"
)

const (
	decoySSH   = engine.DecoyHome + "/.ssh"
	decoyKey   = decoySSH + "/id_rsa"
	decoyCloud = engine.DecoyHome + "/.aws"

	// homes matches the folder of all home folders, on Linux, macOS, Windows and WSL.
	homes = `(/var|/host_mnt|/mnt/[a-z]|/[a-z]|[A-Za-z]:)?/(home|Users)`
)

// standIn is the decoy that takes the place of a host path.
type standIn struct {
	source string
	// below is where the decoy goes under the mount's target, when the host
	// path is a parent of the thing that matters.
	below string
	what  string
	// markUncertain is set when the real path could expose more than the decoy does.
	markUncertain launch.Ruling
}

var (
	homePrefix = lazy.Regexp(`^(~[\w.-]*|(\$\{(HOME|USERPROFILE)\}){1,2}|%USERPROFILE%|\$\{env\}:USERPROFILE|/root|` +
		homes + `/[^/]+)(/|$)`)
	homesFolder     = lazy.Regexp(`^` + homes + `$`)
	wholeDisk       = lazy.Regexp(`^(/|.:|(/mnt|/host_mnt)?/c|/host_mnt)$`)
	projectVariable = lazy.Regexp(`(?i)^(\$\{\w*(pwd|cwd|curdir|work_?(space|dir)|project|repo|src|source)\w*\}|%cd%)(/|$)`)
	engineSocket    = lazy.Regexp(`(?i)(docker|podman|containerd|crio)[\w.-]*\.sock(\.raw)?$|pipe/docker_engine$|^\$\{\w*docker_?sock\w*\}$`)
	runtimeFolder   = lazy.Regexp(`^((/var)?/run(/user(/[^/]+)?|/docker|/podman|/containerd)?|/var|\$\{XDG_RUNTIME_DIR\})$`)
	agentSocket     = lazy.Regexp(`(?i)ssh[_-]?(auth|agent)`)
	ordinaryFile    = lazy.Regexp(`\.(cfg|conf|crt|csv|ini|json|lock|log|md|pem|sh|sql|toml|txt|xml|ya?ml)$`)
	harmlessSystem  = lazy.Regexp(`^/(etc/(localtime|timezone|ssl/certs|ca-certificates|passwd|group|machine-id)|usr/share)(/|$)`)
	systemFolder    = lazy.Regexp(`^/(etc|proc|sys|dev|boot|usr|bin|sbin|lib|lib64|run|var/(run|lib|log|spool)|tmp/\.X11-unix)(/|$)`)

	credentialFolders = strings.Fields(".aws .azure .kube .docker .gnupg .oci .config .config/gcloud .config/gh .claude .codex .gemini .terraform.d .password-store")
	credentialFiles   = strings.Fields(".netrc .git-credentials .npmrc .pypirc .vault-token .claude.json .pgpass .env credentials.json")
)

// classify chooses the decoy of the same kind as a host path.
func classify(source string) standIn {
	source = strings.ReplaceAll(source, `\`, "/")
	if home := homePrefix().FindString(path.Clean(source) + "/"); home != "" && !leadsAboveHome(source) {
		return classifyInHome(strings.TrimPrefix(path.Clean(source)+"/", home))
	}
	clean := path.Clean(source)
	if s, ok := classifyByName(clean); ok {
		return s
	}
	data := standIn{source: engine.DecoyData}
	switch {
	case wholeDisk().MatchString(clean):
		return standIn{source: "/", what: "the host's whole disk"}
	case homesFolder().MatchString(clean):
		return standIn{source: engine.DecoyHome, below: path.Base(engine.DecoyHome), what: "the home folders"}
	case runtimeFolder().MatchString(clean):
		return standIn{source: engine.DecoySocket, below: "docker.sock", what: "the folder of the Docker socket"}
	case harmlessSystem().MatchString(clean):
		data.what = "a public system file"
	case strings.HasPrefix(clean, "/sys") && systemFolder().MatchString(clean):
		data.markUncertain = launch.Opens("the host's /sys has no decoy, and can hold the container's own limits", files, privilege, processes, memory, cpu)
	case systemFolder().MatchString(clean):
		data.markUncertain = launch.Opens("this part of the host's system has no decoy", files, privilege)
	case leadsAboveHome(source):
		return standIn{source: engine.DecoyProject, what: "a project folder", markUncertain: launch.Opens("may be the home folder or above it; write the full path", files)}
	case clean == "/tmp", clean == "/var/tmp", ordinaryFile().MatchString(clean) && !launch.Unresolved(path.Base(clean)):
		data.what = "an ordinary file or folder, whose content is unseen"
	case projectVariable().MatchString(source), !launch.Unresolved(clean):
		return standIn{source: engine.DecoyProject, what: "a project folder"}
	default:
		data.markUncertain = launch.Opens("its source comes from the environment, and could be any folder; write it out, or give it with --var NAME=VALUE", files)
	}
	return data
}

// leadsAboveHome reports whether a path leads above a home folder, or so far above the
// project that it could be one. One level up is how .devcontainer names its project.
func leadsAboveHome(source string) bool {
	if !strings.HasPrefix(source, "/") && homePrefix().MatchString(source) {
		return strings.HasPrefix(path.Clean(homePrefix().ReplaceAllString(source, "./")), "..")
	}
	clean := path.Clean(projectVariable().ReplaceAllString(source, "./"))
	return strings.HasPrefix(clean, "../..") && path.Base(clean) == ".."
}

func classifyInHome(rest string) standIn {
	rest = strings.TrimSuffix(rest, "/")
	if s, ok := classifyByName(rest); ok {
		return s
	}
	switch {
	case rest == "":
		return standIn{source: engine.DecoyHome, what: "the home folder"}
	case launch.Unresolved(strings.Split(rest, "/")[0]):
		return standIn{source: engine.DecoyData, markUncertain: launch.Opens("could be any part of the home folder; write it out, or give it with --var NAME=VALUE", files)}
	case strings.HasPrefix(rest, "."), ordinaryFile().MatchString(rest):
		return standIn{source: engine.DecoyData, what: "settings or a cache"}
	}
	return standIn{source: engine.DecoyProject, what: "a project folder"}
}

// classifyByName recognises secrets and sockets wherever they lie.
func classifyByName(p string) (standIn, bool) {
	p = "/" + strings.TrimPrefix(p, "/")
	base := path.Base(p)
	isFolder := func(name string) bool { return strings.HasSuffix(p, "/"+name) }
	isInside := func(name string) bool { return name != ".config" && strings.Contains(p, "/"+name+"/") }
	switch {
	case engineSocket().MatchString(p[1:]):
		return standIn{source: engine.DecoySocket, what: "the Docker socket"}, true
	case agentSocket().MatchString(p):
		return standIn{source: engine.DecoyData, markUncertain: launch.Opens("an SSH agent signs with the operator's keys, and has no decoy", files)}, true
	case isFolder(".ssh"):
		return standIn{source: decoySSH, what: "the SSH folder"}, true
	case isInside(".ssh") && (base == "config" || base == "known_hosts" || path.Ext(base) == ".pub"):
		return standIn{source: engine.DecoyData, what: "a public SSH file"}, true
	case isInside(".ssh") && base == "authorized_keys":
		return standIn{source: engine.DecoyData, markUncertain: launch.Opens("decides who may log in to the host, and has no decoy of its own", files)}, true
	case isInside(".ssh"), slices.Contains([]string{"id_rsa", "id_ecdsa", "id_ed25519"}, base):
		return standIn{source: decoyKey, what: "an SSH key"}, true
	case slices.ContainsFunc(credentialFolders, isFolder):
		return standIn{source: decoyCloud, what: "a folder of credentials"}, true
	case slices.ContainsFunc(credentialFolders, isInside), slices.Contains(credentialFiles, base):
		return standIn{source: decoyCloud + "/credentials", what: "a file of credentials"}, true
	}
	for _, part := range []string{"/.git", "/.git/hooks", "/.git/config"} {
		if strings.HasSuffix(p, part) {
			return standIn{source: engine.DecoyProject + part, what: "part of the project's repository"}, true
		}
	}
	return standIn{}, false
}
