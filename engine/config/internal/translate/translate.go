// Package translate decides what each `docker run` option means to the lab.
// [Import] turns a launch into a harmless Spec and accounts for every setting;
// [Options] goes the other way.
package translate

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"blastlab/engine"
	"blastlab/engine/config/internal/launch"
)

// Policy holds what the user has said about a file.
type Policy struct {
	AssumeInternal  []string
	AllowHostAccess bool
	// Provider is the id of the provider that will measure it.
	Provider string
	Host     Host
	// Depth says how much of the user's own sandbox will run.
	Depth engine.Depth
}

// entry is an option and what has become of it.
type entry struct {
	launch.Option
	ruling  launch.Ruling
	flag    string
	finding bool
	startup bool
}

type importer struct {
	launch.Launch
	Policy
	spec    engine.Spec
	entries []*entry
	// last holds the option in force for each key that takes a single value.
	last     map[string]*entry
	mounts   []pendingMount
	networks []*entry
}

// rule says how one option is applied.
type rule struct {
	// flag is the id of the flag that governs the same thing.
	flag     string
	surfaces []engine.Surface
	// repeats is true if the option adds up; otherwise the last one wins.
	repeats bool
	// symbolic is true if apply understands unresolved variables.
	symbolic bool
	apply    func(*importer, *entry) error
}

const (
	files     = engine.SurfaceFiles
	network   = engine.SurfaceNetwork
	privilege = engine.SurfacePrivilege
	processes = engine.SurfaceProcesses
	memory    = engine.SurfaceMemory
	cpu       = engine.SurfaceCPU
	disk      = engine.SurfaceDisk
	clock     = engine.SurfaceClock
)

func on(surfaces ...engine.Surface) []engine.Surface { return surfaces }

// Import returns what the lab can safely run of l. A value that Docker would
// refuse is an error on its line.
func Import(l launch.Launch, policy Policy) (engine.Import, error) {
	if len(l.Options) > launch.MaxSettings {
		return engine.Import{}, launch.TooMany(0)
	}
	// Podman reads even a file that was written for Docker in its own way.
	l.Podman = l.Podman || policy.Provider == "podman"
	im := &importer{Launch: l, Policy: policy, last: map[string]*entry{}}
	im.spec.Pod = l.Pod
	for _, o := range l.Options {
		e := &entry{Option: o, ruling: o.Ruling}
		im.entries = append(im.entries, e)
		if r, ok := rules[o.Key]; ok && !r.repeats && !o.Conditional {
			im.last[o.Key] = e
		}
	}
	for _, e := range im.entries {
		if err := im.judge(e); err != nil {
			return engine.Import{}, launch.Errorf(e.Line, "%s %v", strings.TrimSpace(e.Name+" "+shown(e.Option)), err)
		}
	}
	im.settleCapabilities()
	im.settleAmbient()
	im.settleMounts()
	im.settleLog()
	if err := cmp.Or(im.settleLimits(), im.settleNetwork()); err != nil {
		return engine.Import{}, err
	}
	im.settleDepth()
	return im.account(), nil
}

func (im *importer) judge(e *entry) error {
	if e.Key == "" {
		return nil
	}
	r, ok := rules[e.Key]
	if !ok {
		e.ruling = fixedRuling(e.Key)
		return nil
	}
	e.flag = r.flag
	switch winner := im.last[e.Key]; {
	case e.Conditional:
		// What it would put in doubt if it were passed is in doubt too.
		passed := *e
		_ = r.apply(&importer{Launch: im.Launch, Policy: Policy{Host: im.Host}, last: map[string]*entry{}}, &passed)
		e.ruling = launch.Unapplied("the script passes it only on some paths", appendNew(slices.Clone(r.surfaces), passed.ruling.Surfaces...)...)
	case winner != nil && winner != e:
		e.ruling = overridden(winner)
	case launch.Unresolved(e.Value) && !r.symbolic:
		e.ruling = unresolved(r.surfaces...)
	default:
		e.applied("")
		return r.apply(im, e)
	}
	return nil
}

func overridden(by *entry) launch.Ruling {
	return launch.Irrelevant(fmt.Sprintf("overridden by %s on line %d", by.Name, by.Line))
}

func unresolved(surfaces ...engine.Surface) launch.Ruling {
	return launch.Unapplied("its value comes from the environment, which is never read; write it out, or give it with --var NAME=VALUE", surfaces...)
}

func (e *entry) applied(note string) {
	e.ruling = launch.Ruling{Status: engine.SettingApplied, Note: note}
}

func (e *entry) decoy(note string) { e.ruling = launch.Ruling{Status: engine.SettingDecoy, Note: note} }

// markUncertain gives e a ruling that leaves a gap, and keeps the gap that it has already.
func (e *entry) markUncertain(r launch.Ruling) {
	if had := e.ruling; len(had.Surfaces) > 0 {
		r.Surfaces, r.Widens = appendNew(slices.Clone(had.Surfaces), r.Surfaces...), had.Widens && r.Widens
		if len(had.Only) == 0 {
			r.Only = nil
		} else if len(r.Only) > 0 || len(r.Surfaces) == len(had.Surfaces) && r.Finding {
			r.Only = appendNew(slices.Clone(had.Only), r.Only...)
		}
	}
	e.ruling = r
}

// grant reports whether host access may be launched. If not, e becomes a finding.
func (im *importer) grant(e *entry, what string, surfaces ...engine.Surface) bool {
	if im.AllowHostAccess {
		e.applied(what)
		return true
	}
	e.ruling, e.finding = launch.Opens(what+"; launched only with --allow-host-access", surfaces...), true
	return false
}

func (im *importer) account() engine.Import {
	result := engine.Import{Image: im.Image, Spec: im.spec, Warnings: im.Warnings}
	slices.SortStableFunc(im.entries, func(a, b *entry) int { return cmp.Compare(a.Line, b.Line) })
	for _, e := range im.entries {
		setting := engine.Setting{
			Name: clip(e.Name), Value: shown(e.Option), Line: e.Line, Status: e.ruling.Status, Note: e.ruling.Note,
			Surfaces: e.ruling.Surfaces, Flag: e.flag, Finding: e.finding || e.ruling.Finding, Startup: e.startup,
		}
		if len(setting.Surfaces) > 0 {
			result.Gaps = append(result.Gaps, engine.Gap{
				Setting:  strings.TrimSpace(setting.Name + " " + setting.Value),
				Surfaces: setting.Surfaces, Reason: setting.Note, Widens: e.ruling.Widens, Only: e.ruling.Only,
			})
		} else if setting.Status == engine.SettingApplied || setting.Status == engine.SettingDecoy {
			setting.Surfaces = rules[e.Key].surfaces
			if flag, err := engine.LookupFlag(e.flag); err == nil {
				setting.Surfaces = flag.Surfaces
			}
		}
		result.Settings = append(result.Settings, setting)
	}
	return result
}

func parseBool(s string) (bool, error) {
	value, err := strconv.ParseBool(s)
	if err != nil {
		return false, refusal("is neither true nor false")
	}
	return value, nil
}

// refusal says what is wrong with a value, in words that follow the setting's name.
type refusal string

func (r refusal) Error() string { return string(r) }
