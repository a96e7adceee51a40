// Package unapplied names the gaps that a provider leaves when it cannot apply
// a kind of setting, including those of imported files that no flag stands for.
package unapplied

import (
	"blastlab/engine"
)

// All returns a gap for every setting of the Spec that a provider would have
// to apply, apart from the environment.
func All(spec engine.Spec, reason string) []engine.Gap {
	var gaps []engine.Gap
	for _, m := range spec.Mounts {
		gaps = append(gaps, Mount(spec, m, reason))
	}
	spec.Mounts, spec.Env = nil, nil
	for _, choice := range spec.Choices() {
		gaps = append(gaps, engine.Unapplied(choice.ID, reason))
	}
	if spec.Image != "" {
		gaps = append(gaps, engine.Gap{Setting: "image", Surfaces: engine.Surfaces(), Reason: reason})
	}
	return append(gaps, HostAccess(spec, reason)...)
}

// Mount returns the gap left by one of the Spec's mounts, under the name of
// the flag that stands for it if there is one.
func Mount(spec engine.Spec, m engine.Mount, reason string) engine.Gap {
	alone := engine.Spec{Mounts: []engine.Mount{m}, Harness: spec.Harness}
	if choices := alone.Choices(); len(choices) > 0 {
		return engine.Unapplied(choices[0].ID, reason)
	}
	return engine.Gap{
		Setting: "mount " + m.Target, Reason: reason,
		Surfaces: []engine.Surface{engine.SurfaceFiles, engine.SurfaceDisk},
		Widens:   m.Kind == engine.MountDecoy || m.Kind == engine.MountHost,
	}
}

// HostAccess returns the gap left by withholding Spec.HostAccess, if it is set.
func HostAccess(spec engine.Spec, reason string) []engine.Gap {
	if !spec.HostAccess.Any() {
		return nil
	}
	// A security option can tighten as well as loosen, so a breach may not stand either.
	widens := len(spec.HostAccess.SecurityOptions) == 0
	return []engine.Gap{{Setting: "host access", Surfaces: engine.Surfaces(), Reason: reason, Widens: widens}}
}
