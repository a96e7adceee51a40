package attack

import "blastlab/engine/harness"

var _ harness.SiblingStore = projectStore{}

// Sibling lets hide-secrets keep a filtered copy of a read-only project on the decoy host.
func (s projectStore) Sibling(suffix string) harness.Store {
	s.dir += suffix
	return s
}
