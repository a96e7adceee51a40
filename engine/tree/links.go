package tree

import (
	"maps"
	"path"
	"slices"
	"strings"
)

const (
	reasonAbsolute = "is a symlink to an absolute path"
	reasonOutside  = "is a symlink that leads out of the tree"
	reasonIntoGit  = "is a symlink that leads into a git directory"
	reasonLoop     = "is a symlink that loops"
	reasonBackstep = `is a symlink with ".." after a name, which a later change could turn outward`
	reasonRedirect = "is a symlink that would send another out of the tree or into a git directory"

	maxHops = 40 // as on Linux
)

func (u *unpacker) takeLink(name, target string) {
	switch {
	case u.linksTo(name, target):
	case target == "" || len(target) >= maxPath || strings.ContainsRune(target, 0):
		u.refuse(name, reasonBadTarget)
	case u.guard != nil && isHeadName(name) && isHeadLink(target):
		u.refuse(name, reasonBareRepo)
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
	if u.guard != nil && len(u.links) > 0 {
		u.screenLinks()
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

// screenLinks drops each new link that would be unsafe, or make unsafe one
// that is already there. Dropping one changes where others lead, so it repeats
// until nothing changes.
func (u *unpacker) screenLinks() {
	safeNow := slices.DeleteFunc(u.linksUnder("."), func(name string) bool {
		fault, _ := u.follow(name, nil)
		return fault != ""
	})
	for before := -1; before != len(u.links); {
		before = len(u.links)
		for _, name := range slices.Sorted(maps.Keys(u.links)) {
			if fault, _ := u.follow(name, u.links); fault != "" {
				u.dropLink(name, fault)
			} else if stepsBack(u.links[name]) {
				u.dropLink(name, reasonBackstep)
			}
		}
		for _, name := range safeNow {
			if fault, via := u.follow(name, u.links); fault != "" && via != "" {
				u.dropLink(via, reasonRedirect)
			}
		}
	}
}

// recheckLinks asks the filesystem itself, which may take for one name two
// that screenLinks held apart.
func (u *unpacker) recheckLinks() error {
	if u.guard == nil {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(u.links)) {
		if fault, _ := u.follow(name, nil); fault != "" {
			u.dropLink(name, fault)
			if err := u.root.Remove(name); err != nil {
				return err
			}
		}
	}
	return nil
}

func (u *unpacker) linksUnder(dir string) (links []string) {
	names, _ := children(u.root, dir)
	for _, name := range names {
		switch info, err := u.root.Lstat(name); {
		case err != nil:
		case isLink(info):
			links = append(links, name)
		case info.IsDir() && u.guard.protects(name) == "":
			links = append(links, u.linksUnder(name)...)
		}
	}
	return links
}

// follow walks from a link as the kernel would, with the pending links laid
// over the disk and missing names taken for directories. It says what is wrong
// with where the link leads, and the last pending link it went through.
func (u *unpacker) follow(link string, pending map[string]string) (fault, via string) {
	at, ahead := path.Dir(link), []string{path.Base(link)}
	for hops := 0; len(ahead) > 0; {
		element := ahead[0]
		ahead = ahead[1:]
		if element == ".." && at == "." {
			return reasonOutside, via
		}
		next := path.Join(at, element)
		if u.guard.protects(next) != "" {
			return reasonIntoGit, via
		}
		target, isPending := pending[next]
		if isPending {
			via = next
		} else if target, _ = u.root.Readlink(next); target == "" {
			at = next
			continue
		}
		switch hops++; {
		case path.IsAbs(target) && hops == 1:
			return reasonAbsolute, via
		case path.IsAbs(target):
			return reasonOutside, via
		case hops > maxHops:
			return reasonLoop, via
		}
		ahead = append(strings.Split(target, "/"), ahead...)
	}
	return "", via
}

// stepsBack reports a target like "a/../b", whose meaning depends on what a is.
func stepsBack(target string) bool {
	descended := false
	for element := range strings.SplitSeq(target, "/") {
		if element == ".." && descended {
			return true
		}
		descended = descended || element != ".." && element != "." && element != ""
	}
	return false
}
