package desk

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"blastlab/engine"
	"blastlab/engine/store"
	"blastlab/tui/internal/kit"
)

// AskToSave asks for a file's name, and writes data to it.
func (d *Desk) AskToSave(title, suggestion string, data []byte) {
	hint := "A file name or a path. You are asked before a file is replaced."
	d.Open(d.Theme.Prompt(title, hint, suggestion, func(typed string) error {
		path := ExpandPath(typed)
		if info, err := os.Stat(path); typed == "" || strings.HasSuffix(typed, "/") || err == nil && info.IsDir() {
			return &engine.InputError{Cause: "that names no file", Cure: "give a name such as " + suggestion}
		}
		d.write(path, data, func() {})
		return nil
	}))
}

// ExpandPath reads a path as typed, or as a terminal pastes a dropped file.
func ExpandPath(typed string) string {
	for _, quote := range []string{`'`, `"`} {
		if len(typed) > 1 && strings.HasPrefix(typed, quote) && strings.HasSuffix(typed, quote) {
			return typed[1 : len(typed)-1]
		}
	}
	typed = strings.ReplaceAll(typed, `\ `, " ")
	if home, err := os.UserHomeDir(); err == nil && (typed == "~" || strings.HasPrefix(typed, "~/")) {
		return home + typed[1:]
	}
	return typed
}

// write saves a file, after asking if that would replace one.
func (d *Desk) write(path string, data []byte, saved func()) {
	write := func() {
		d.Start(&d.writing, func(_ context.Context, post kit.Post) {
			err := store.WriteFile(path, data, 0o644)
			post(func() {
				if err != nil {
					d.Fail("Not saved", &engine.InputError{Cause: err.Error(), Cure: "try again, in a folder that you can write to"})
					return
				}
				saved()
				d.Notify(kit.Good, "Saved "+path)
			})
		})
	}
	if _, err := os.Lstat(path); err != nil {
		write()
		return
	}
	d.Open(d.Theme.Confirm("Replace it?", path+" already exists.", "replace", write))
}

var profileName = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,39}$`)

// AskToSaveProfile saves the configuration among the user's profiles.
func (d *Desk) AskToSaveProfile() {
	folder := cmp.Or(d.options.ProfileDir, filepath.Join(store.ConfigDir(), "profiles"))
	hint := fmt.Sprintf("Saved in %s, for --profile NAME and the profile list.", folder)
	if d.Config.Import != nil {
		hint += " A profile keeps only the settings that are flags here."
	}
	d.Open(d.Theme.Prompt("Save as a profile named", hint, "", func(name string) error {
		path := filepath.Join(folder, name+".toml")
		if !profileName.MatchString(name) {
			return &engine.InputError{
				Cause: fmt.Sprintf("%q cannot name a profile", name),
				Cure:  "use up to 40 small letters, digits and hyphens, such as my-agent",
			}
		}
		if _, taken := d.Profile(name); taken {
			if _, err := os.Lstat(path); err != nil {
				return &engine.InputError{Cause: name + " is the name of a profile that is not yours to replace", Cure: "try my-" + name}
			}
		}
		config := d.Config
		config.Name, config.Summary = name, "Saved from the workbench, starting from "+d.Config.Name+"."
		source := config.Profile()
		// Reading it back shows what the file will mean on the next start.
		stored, err := engine.ParseProfile(path, source)
		if err != nil {
			return err
		}
		d.write(path, []byte(source), func() {
			d.remember(stored)
			d.Use(stored)
		})
		return nil
	}))
}
