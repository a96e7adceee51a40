package tree

import (
	"maps"
	"path"
	"slices"
	"strings"

	"blastlab/engine/internal/filename"
	"blastlab/engine/internal/protect"
)

func (u *unpacker) takeLink(name, target string) {
	switch {
	case u.linksTo(name, target):
	case target == "" || len(target) >= filename.MaxPath || strings.ContainsRune(target, 0):
		u.refuse(name, reasonBadTarget)
	case u.guard != nil && protect.IsHeadName(name) && protect.IsHeadLink(target):
		u.refuse(name, protect.ReasonBareRepo)
	default:
		u.links[name] = target
	}
}

func (u *unpacker) underPendingLink(name string) bool {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if _, pending := u.links[dir]; pending {
			return true
		}
	}
	return false
}

func (u *unpacker) linksTo(name, target string) bool {
	now, err := u.root.Readlink(name)
	return err == nil && now == target
}

func (u *unpacker) placeLinks() error {
	holdsLinks := map[string]bool{}
	for name := range u.links {
		holdsLinks[path.Dir(name)] = true
	}
	for _, name := range slices.Sorted(maps.Keys(u.links)) {
		if info, err := u.root.Lstat(name); err == nil && info.IsDir() {
			if held, err := children(u.root, name); err != nil || len(held) > 0 || holdsLinks[name] {
				u.dropLink(name, reasonOccupied)
			}
		}
	}
	refused := u.guard.ScreenLinks(u.links)
	for _, name := range slices.Sorted(maps.Keys(refused)) {
		u.dropLink(name, refused[name])
	}
	for _, name := range slices.Sorted(maps.Keys(u.links)) {
		if err := u.placeLink(name); err != nil {
			return err
		}
	}
	return u.recheckLinks()
}

func (u *unpacker) dropLink(name, reason string) {
	delete(u.links, name)
	u.refuse(name, reason)
}

func (u *unpacker) placeLink(name string) error {
	// Where case is ignored, an earlier link may have taken a parent's place.
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if info, err := u.root.Lstat(dir); err != nil || !info.IsDir() {
			u.dropLink(name, reasonThroughLink)
			return nil
		}
	}
	if !u.removeEmptyDir(name) {
		u.dropLink(name, reasonOccupied)
		return nil
	}
	temp := tempBeside(name)
	if err := u.root.Symlink(u.links[name], temp); err != nil {
		return err
	}
	err := u.root.Rename(temp, name)
	if err != nil {
		_ = u.root.Remove(temp)
	}
	return err
}

func (u *unpacker) recheckLinks() error {
	for _, name := range slices.Sorted(maps.Keys(u.links)) {
		if fault := u.guard.LinkFault(name); fault != "" {
			u.dropLink(name, fault)
			if err := u.root.Remove(name); err != nil {
				return err
			}
		}
	}
	return nil
}
