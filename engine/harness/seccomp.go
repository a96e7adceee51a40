package harness

import "blastlab/engine"

// seccompGaps reports a seccomp profile that the provider does not enforce. gVisor takes one and ignores it.
func seccompGaps(spec engine.Spec, p engine.Provider) []engine.Gap {
	info := p.Info()
	if _, takesIt := p.(engine.ImageHost); spec.Seccomp == "" || takesIt && info.Isolation == engine.IsolationNamespaces {
		return nil
	}
	return []engine.Gap{{
		Setting: "the seccomp profile", Reason: "provider " + info.ID + " cannot enforce it; use provider docker",
		Surfaces: []engine.Surface{engine.SurfacePrivilege, engine.SurfaceFiles, engine.SurfaceNetwork},
	}}
}
