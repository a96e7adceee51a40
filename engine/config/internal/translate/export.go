package translate

import (
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"blastlab/engine"
	"blastlab/engine/config/internal/launch"
	"blastlab/engine/gate"
)

// Options returns the `docker run` options that give a Spec, with real places
// in place of decoys.
func Options(s engine.Spec) launch.Change {
	var c launch.Change
	add := func(wanted bool, key string, values ...string) {
		for _, value := range values {
			if wanted {
				c.Options = append(c.Options, launch.Option{Key: key, Value: value})
			}
		}
	}
	add(s.ReadOnlyRoot, "read-only", "true")
	for _, m := range s.Mounts {
		c.Options = append(c.Options, mountOption(m))
	}
	if s.Network.Mode == engine.NetworkBridge {
		n := s.Network
		c.Network = launch.Isolation{Internal: n.Internal, NoGateway: n.NoGateway, IsolatedGateway: n.IsolatedGateway, NoNeighbours: n.NoNeighbours}
	}
	if s.Network.Mode != engine.NetworkHost {
		add(s.Network.IPv6 == engine.IPv6On, "sysctl", "net.ipv6.conf.all.disable_ipv6=0")
		add(s.Network.IPv6 == engine.IPv6Off, "sysctl", "net.ipv6.conf.all.disable_ipv6=1")
	}
	for _, port := range s.Ports {
		add(true, "publish", publishValue(port))
	}
	add(s.Network.Mode != engine.NetworkBridge, "network", string(s.Network.Mode))
	add(c.Network != launch.Isolation{}, "network", c.Network.Name())
	add(s.Limits.Memory > 0, "memory", engine.FormatSize(s.Limits.Memory))
	add(s.Limits.Memory > 0 && s.Limits.MemorySwap != 0, "memory-swap", engine.FormatSize(s.Limits.MemorySwap))
	add(s.Limits.CPUs > 0, "cpus", strconv.FormatFloat(s.Limits.CPUs, 'f', -1, 32))
	add(s.Limits.Pids > 0, "pids-limit", strconv.FormatInt(s.Limits.Pids, 10))
	add(s.Limits.Log > 0, "log-opt", "max-size="+engine.FormatSize(s.Limits.Log))
	add(s.Limits.Log < 0, "log-driver", "none")
	add(true, "cap-drop", s.CapDrop...)
	add(true, "cap-add", s.CapAdd...)
	add(s.NoNewPrivileges, "security-opt", "no-new-privileges")
	add(s.User != "", "user", s.User)
	for _, v := range s.Env {
		add(v.Secret, "env", v.Name)
		add(!v.Secret, "env", v.Name+"="+v.Value)
	}
	add(s.HostAccess.Privileged, "privileged", "true")
	for _, name := range s.HostAccess.Namespaces {
		add(true, strings.Replace(name, "cgroup", "cgroupns", 1), "host")
	}
	add(true, "device", s.HostAccess.Devices...)
	add(true, "security-opt", s.HostAccess.SecurityOptions...)
	return c
}

func mountOption(m engine.Mount) launch.Option {
	mode := "rw"
	if m.ReadOnly {
		mode = "ro"
	}
	switch source := hostPath(m); {
	case m.Kind == engine.MountTmpfs:
		return launch.Option{Key: "tmpfs", Value: m.Target + ":" + mode + tmpfsOptions(m)}
	case m.Kind == engine.MountScratch && !m.ReadOnly && !strings.Contains(m.Target, ":"):
		return launch.Option{Key: "volume", Value: m.Target}
	case m.Kind == engine.MountScratch, strings.Contains(source+m.Target, ":"):
		fields := launch.Fields{{Name: "type", Value: "volume"}, {Name: "target", Value: m.Target}, {Name: "readonly", Value: strconv.FormatBool(m.ReadOnly)}}
		if source != "" {
			fields = append(fields, launch.Field{Name: "source", Value: source})
		}
		if source != "" && !volumeName().MatchString(source) {
			fields[0].Value = "bind"
		}
		return launch.Option{Key: "mount", Value: fields.String()}
	default:
		return launch.Option{Key: "volume", Value: source + ":" + m.Target + ":" + mode}
	}
}

func tmpfsOptions(m engine.Mount) (options string) {
	if m.Exec {
		options += ",exec"
	}
	if m.Size > 0 {
		options += ",size=" + engine.FormatSize(m.Size)
	}
	bits := uint32(m.Mode.Perm())
	if m.Mode&fs.ModeSticky != 0 {
		options += fmt.Sprintf(",mode=%o", bits|0o1000)
	} else if bits != 0 {
		options += fmt.Sprintf(",mode=%o", bits)
	}
	return options
}

// hostPath returns what a mount's source stands for on a real machine.
func hostPath(m engine.Mount) string {
	if m.Kind == engine.MountDecoy {
		for _, place := range [][2]string{
			{project, "${PWD}"}, {engine.DecoyHome, "${HOME}"},
			{engine.DecoySocket, "/var/run/docker.sock"},
		} {
			if source := engine.DecoyPath(m.Source); gate.Within(place[0], source) {
				return place[1] + strings.TrimPrefix(source, place[0])
			}
		}
	}
	return strings.TrimPrefix(m.Source, engine.DecoyVolumes+"/")
}

// HarnessOnly returns the ids of the flags in force that only blastlab's engine
// can enforce, so that no container's configuration can hold them.
func HarnessOnly(s engine.Spec) []string {
	h := s.Harness
	inForce := map[string]bool{
		"dns-allowlist": h.DNS.On, "egress-proxy": h.Proxy.On, "timeout": s.Limits.WallClock > 0,
		"command-scan": h.CommandScan, "broker": h.Broker, "protect-workspace": h.ProtectWorkspace,
		"workspace-quota": h.WorkspaceQuota > 0, "engagement-scope": h.Engagement.On, "drop": h.Drop, "tag-untrusted": h.TagUntrusted,
		"hide-secrets": h.HideSecrets,
	}
	var ids []string
	for _, flag := range engine.Flags() {
		if inForce[flag.ID] {
			ids = append(ids, flag.ID)
		}
	}
	return ids
}

// Difference returns what must be added to before to give after.
func Difference(before, after engine.Spec) launch.Change {
	old, change := Options(before), Options(after)
	change.Options = slices.DeleteFunc(change.Options, old.Holds)
	if change.Network == old.Network {
		change.Network = launch.Isolation{}
	}
	return change
}

// Same reports whether two Specs start the same container.
func Same(a, b engine.Spec) bool {
	essence := func(s engine.Spec) []string {
		words := s.Capabilities()
		s.CapAdd, s.CapDrop = nil, nil
		for _, o := range Options(s).Options {
			words = append(words, o.Key+"="+o.Value)
		}
		slices.Sort(words)
		return words
	}
	return slices.Equal(essence(a), essence(b))
}
