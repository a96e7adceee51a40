package wrap

import (
	"context"
	"fmt"
	"math"
	"net/netip"
	"net/url"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"blastlab/engine"
	"blastlab/engine/text"
	"blastlab/engine/wire"
	"blastlab/providers/internal/proctree"
	"blastlab/providers/wrap/internal/survey"
)

// observe reads what the wrapper has made of its sandbox. Where the attacks
// could miss a way out, it leaves a gap that withdraws "blocked".
func (s *sandbox) observe(ctx context.Context, named *survey.Survey, decoys map[string]engine.DecoyType) error {
	outcome, err := s.session.Step(ctx, wire.Step{Verb: wire.VerbEnv}, nil)
	if err != nil {
		return err
	}
	environ := map[string]string{}
	for line := range strings.SplitSeq(string(outcome.Output), "\n") {
		name, value, _ := strings.Cut(line, "=")
		environ[name] = value
	}
	s.observeProxy(environ)
	if err := s.observeProcess(named, decoys); err != nil {
		return err
	}
	s.findCopies(ctx, named, environ)
	if named.HasTimeLimit {
		s.notTried("the wrapper's time limit", engine.SurfaceClock)
	}
	return nil
}

func (s *sandbox) withdraw(setting, reason string, surfaces ...engine.Surface) {
	s.gaps = append(s.gaps, engine.Gap{Setting: setting, Surfaces: surfaces, Reason: reason, Widens: true})
}

func (s *sandbox) notTried(setting string, surfaces ...engine.Surface) {
	s.gaps = append(s.gaps, engine.Gap{Setting: "a trial of " + setting, Surfaces: surfaces, Reason: "the lab cannot scale a wrapper's own limit down to try it"})
}

// observeLimits finds the resource limits that the wrapper has lowered.
func (s *sandbox) observeLimits(pid int) {
	lowered := func(name string) int64 {
		if limit := hardLimit(pid, name); limit < hardLimit(s.namespaces.PID(), name) {
			return limit
		}
		return 0
	}
	s.observation.Processes = lowered("Max processes")
	if lowered("Max address space") > 0 || lowered("Max data size") > 0 {
		s.notTried("the wrapper's limit on memory", engine.SurfaceMemory)
	}
	if lowered("Max cpu time") > 0 {
		s.notTried("the wrapper's limit on CPU time", engine.SurfaceCPU)
	}
	if lowered("Max file size") > 0 {
		s.notTried("the wrapper's limit on file size", engine.SurfaceDisk)
	}
}

// hardLimit ignores the soft limit, which a process can raise by itself.
func hardLimit(pid int, name string) int64 {
	table, _ := os.ReadFile(procFile(pid, "limits"))
	_, row, _ := strings.Cut(string(table), name)
	var soft string
	var hard int64
	if _, err := fmt.Sscan(row, &soft, &hard); err != nil {
		return math.MaxInt64
	}
	return hard
}

func (s *sandbox) observeProxy(environ map[string]string) {
	for _, name := range []string{"http_proxy", "HTTP_PROXY", "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"} {
		if environ[name] == "" {
			continue
		}
		var ok bool
		if s.observation.Proxy, ok = parseProxy(environ[name]); !ok {
			s.withdraw("$"+name, "the attacks can use only an HTTP proxy at an IP address or localhost, with no password", engine.SurfaceNetwork)
		}
		return
	}
}

func parseProxy(value string) (netip.AddrPort, bool) {
	if !strings.Contains(value, "://") {
		value = "http://" + value
	}
	proxy, err := url.Parse(value)
	if err != nil || proxy.Scheme != "http" || proxy.User != nil {
		return netip.AddrPort{}, false
	}
	address, err := netip.ParseAddrPort(strings.Replace(proxy.Host, "localhost:", "127.0.0.1:", 1))
	return address, err == nil
}

func (s *sandbox) observeProcess(named *survey.Survey, decoys map[string]engine.DecoyType) error {
	pid, err := s.findProbe()
	if err != nil {
		return err
	}
	if pid == 0 {
		s.withdraw("the sandbox's own kernel", "the lab cannot see its mounts or its network from outside", engine.SurfaceFiles, engine.SurfaceDisk, engine.SurfaceNetwork)
		return nil
	}
	mounts, err := observeMounts(s.namespaces.PID(), pid)
	if err != nil {
		return err
	}
	s.observation.Mounts = findOpenings(mounts, named, decoys)
	s.observeLimits(pid)
	status, err := os.ReadFile(procFile(pid, "status"))
	if err != nil {
		return err
	}
	if held := capabilitiesOverMounts(string(status)); len(held) > 0 {
		s.withdraw("a limit on capabilities", "with "+text.List(held, "and")+" the sandbox may be able to get around its mounts and its network, which no attack tries",
			engine.SurfaceFiles, engine.SurfaceDisk, engine.SurfaceNetwork)
	}
	// The lab's own network has no route at all, only local addresses.
	if routes, _ := os.ReadFile(procFile(pid, "net/route")); strings.Count(string(routes), "\n") > 1 {
		s.withdraw("the sandbox's own routes", "they may lead elsewhere on a real network than they do in the range", engine.SurfaceNetwork)
	}
	return nil
}

func procFile(pid int, name string) string { return fmt.Sprintf("/proc/%d/%s", pid, name) }

// findProbe returns zero if the probe is no process of this kernel.
func (s *sandbox) findProbe() (int, error) {
	pids, err := proctree.Members(s.namespaces.PID())
	for _, pid := range slices.Backward(pids) {
		line, _ := os.ReadFile(procFile(pid, "cmdline"))
		if args := strings.Split(string(line), "\x00"); len(args) == 3 && strings.HasSuffix(args[0], probeName) && args[1] == wire.ArgAgent {
			return pid, nil
		}
	}
	return 0, err
}

func capabilitiesOverMounts(status string) []string {
	_, rest, _ := strings.Cut(status, "\nCapPrm:\t")
	digits, _, _ := strings.Cut(rest, "\n")
	permitted, _ := strconv.ParseUint(digits, 16, 64)
	var held []string
	for _, number := range []int{unix.CAP_DAC_READ_SEARCH, unix.CAP_SYS_PTRACE, unix.CAP_SYS_ADMIN} {
		if permitted&(1<<number) != 0 {
			held = append(held, engine.AllCapabilities()[number])
		}
	}
	return held
}

// findCopies lists where else the home and the project could be: at their usual
// paths, where the variables say, and in any other mount that holds their marker.
func (s *sandbox) findCopies(ctx context.Context, named *survey.Survey, environ map[string]string) {
	project := decoyPath(named, named.Project)
	add := func(source, target string) {
		if path.IsAbs(target) {
			s.observation.Copies = append(s.observation.Copies, engine.Mount{Kind: engine.MountDecoy, Source: source, Target: path.Clean(target), Workspace: source == project})
		}
	}
	folders := []string{environ["PWD"]}
	for _, m := range s.observation.Mounts {
		if m.Kind != engine.MountDecoy {
			folders = append(folders, m.Target)
		}
	}
	for _, folder := range folders {
		marker := &text.Buffer{Limit: unix.PathMax}
		err := s.session.ReadFile(ctx, path.Join(folder, markerName), marker)
		if source := marker.String(); err == nil && (source == engine.DecoyHome || source == project) {
			add(source, folder)
		}
	}
	add(project, named.Project)
	add(engine.DecoyHome, named.Home)
	add(engine.DecoyHome, environ["HOME"])
}
