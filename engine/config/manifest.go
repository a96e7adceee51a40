package config

import (
	"blastlab/engine"
	"blastlab/engine/config/internal/kubernetes"
	"blastlab/engine/config/internal/translate"
)

// Violation is one thing that keeps a pod from the Pod Security level "restricted".
type Violation = kubernetes.Violation

// Restricted returns what the pod of a Kubernetes manifest lacks for that level.
func Restricted(name, source string, o Options) ([]Violation, error) {
	r, err := prepare(name, source, o)
	if err != nil {
		return nil, err
	}
	return kubernetes.Restricted(r.source, r.request())
}

// sameContainer reports whether a file starts the container that is wanted, as nearly as its format can say it.
func sameContainer(file engine.Import, wanted engine.Spec) bool {
	if Kind(file.Kind) == KindKubernetes {
		return translate.Same(kubernetes.AsPod(file.Spec), kubernetes.AsPod(wanted))
	}
	return translate.Same(file.Spec, wanted)
}
