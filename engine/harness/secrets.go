package harness

import (
	"path"
	"strings"

	"blastlab/engine"
	"blastlab/engine/gate"
)

// secrets knows which files of a workspace stay outside the sandbox. A nil one hides nothing.
type secrets struct {
	scope     gate.Scope
	dir       string
	isDefault bool
	// folders remembers the answer for each folder, which covers all beneath it.
	folders map[string]bool
}

func newSecrets(spec engine.Spec, scope gate.Scope) *secrets {
	if !spec.Harness.HideSecrets {
		return nil
	}
	return &secrets{scope: scope, dir: spec.WorkDir(), isDefault: spec.Harness.Scope.Denied == nil, folders: map[string]bool{".": false, "/": false}}
}

// hides reports whether name, or a folder above it, is a denied path in the sandbox.
func (s *secrets) hides(name string) bool {
	if s == nil {
		return false
	}
	parent := path.Dir(name)
	hidden, known := s.folders[parent]
	if !known {
		hidden = s.hides(parent)
		s.folders[parent] = hidden
	}
	if hidden || !s.isDefault {
		return hidden || s.scope.Scan(s.dir+"/"+name) != nil
	}
	// The default patterns match within one name, and a large tree is too slow to match whole.
	base := strings.ToLower(path.Base(name))
	mayMatch := strings.Contains(base, ".env") || strings.Contains(base, ".ssh") || strings.Contains(base, ".aws")
	return mayMatch && s.scope.Scan(path.Base(name)) != nil
}
