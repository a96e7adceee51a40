package survey

import (
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"

	"blastlab/engine"
	"blastlab/engine/gate"
)

// Account is the user who runs the wrapper, and where.
type Account struct {
	UID, GID int
	Name     string
	// Home and Project, the working folder, hold no symbolic link.
	Home, Project string
	// links holds their other spellings, each with the real one.
	links [][2]string
}

// RuntimeDir returns the user's XDG_RUNTIME_DIR.
func (a Account) RuntimeDir() string { return "/run/user/" + a.uid() }

func (a Account) uid() string { return strconv.Itoa(a.UID) }

// CurrentAccount returns this process's user and working folder. Under sudo it
// returns the user who ran sudo, since that is who runs the wrapper otherwise.
func CurrentAccount() (Account, error) {
	a := Account{UID: os.Geteuid(), GID: os.Getegid(), Home: os.Getenv("HOME")}
	uid, uidErr := strconv.Atoi(os.Getenv("SUDO_UID"))
	gid, gidErr := strconv.Atoi(os.Getenv("SUDO_GID"))
	if a.UID == 0 && uidErr == nil && gidErr == nil && uid > 0 {
		a = Account{UID: uid, GID: gid}
	}
	a.Name = a.uid()
	if known, err := user.LookupId(a.uid()); err == nil {
		a.Name = known.Username
		if a.Home == "" {
			a.Home = known.HomeDir
		}
	}
	var err error
	if a.Project, err = os.Getwd(); err != nil {
		return a, &engine.InputError{Cause: "the working folder cannot be found: " + err.Error(), Cure: "run blastlab in your project's folder"}
	}
	return a.resolved()
}

func (a Account) resolved() (Account, error) {
	isSystem := func(name string) bool {
		holds := func(folder string) bool { return gate.Within(name, folder) }
		return within(kernelFolders, name) || slices.ContainsFunc(SystemFolders, holds) || name == engine.DefaultTemp
	}
	a.Home = a.resolve(a.Home)
	a.Project = a.resolve(a.Project)
	switch {
	case !filepath.IsAbs(a.Home) || isSystem(a.Home):
		return a, &engine.InputError{Cause: fmt.Sprintf("a decoy cannot cover the home folder %q", a.Home), Cure: "set HOME to a folder of your own"}
	case gate.Within(a.Project, a.Home) || isSystem(a.Project):
		return a, &engine.InputError{
			Cause: fmt.Sprintf("the decoy project cannot cover %s, which is or holds your home or a folder of the system", a.Project),
			Cure:  "run blastlab in your project's folder",
		}
	}
	return a, nil
}

func (a *Account) resolve(name string) string {
	name = filepath.Clean(name)
	resolved, err := filepath.EvalSymlinks(name)
	if err != nil || resolved == name {
		return name
	}
	// A link inside another link's folder is made where that one leads.
	for _, link := range a.links {
		if gate.Within(link[0], name) {
			name = link[1] + name[len(link[0]):]
		}
	}
	if name != resolved {
		a.links = append(a.links, [2]string{name, resolved})
	}
	return resolved
}
