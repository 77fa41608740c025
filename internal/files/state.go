package files

import (
	"errors"
	"os"
	"path/filepath"
)

// UserState is the path of a folder among what Sandcastle keeps for the user, outside any repository.
func UserState(name string) (string, error) {
	state := os.Getenv("XDG_STATE_HOME")
	// The standard has a relative path ignored.
	if !filepath.IsAbs(state) {
		state = filepath.Join(os.Getenv("HOME"), ".local", "state")
	}
	if !filepath.IsAbs(state) {
		return "", errors.New("there is no folder for Sandcastle's state: set HOME or XDG_STATE_HOME to an absolute path")
	}
	return filepath.Join(state, "sandcastle", name), nil
}
