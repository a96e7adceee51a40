// Package store says where blastlab keeps its files, and writes them so that
// a crash or a full disk never leaves one half written.
package store

import (
	"os"
	"path/filepath"
	"strconv"
)

// ConfigDir returns the folder of the user's own profiles and scenarios:
// $BLASTLAB_HOME/config, or blastlab under $XDG_CONFIG_HOME or ~/.config.
// Like [StateDir] and [CacheDir], it does not create the folder.
func ConfigDir() string { return dir("config", "XDG_CONFIG_HOME", ".config") }

// StateDir returns the folder of what must outlive a run: $BLASTLAB_HOME/state,
// or blastlab under $XDG_STATE_HOME or ~/.local/state.
func StateDir() string { return dir("state", "XDG_STATE_HOME", ".local/state") }

// CacheDir returns the folder of what can be rebuilt: $BLASTLAB_HOME/cache,
// or blastlab under $XDG_CACHE_HOME or ~/.cache.
func CacheDir() string { return dir("cache", "XDG_CACHE_HOME", ".cache") }

func dir(kind, xdgVariable, underHome string) string {
	if root := os.Getenv("BLASTLAB_HOME"); root != "" {
		if abs, err := filepath.Abs(root); err == nil {
			root = abs
		}
		return filepath.Join(root, kind)
	}
	// The XDG specification says to ignore a relative path.
	if base := os.Getenv(xdgVariable); filepath.IsAbs(base) {
		return filepath.Join(base, "blastlab")
	}
	if home, err := os.UserHomeDir(); err == nil {
		return filepath.Join(home, underHome, "blastlab")
	}
	return filepath.Join(os.TempDir(), "blastlab-home-"+strconv.Itoa(os.Getuid()), kind)
}
