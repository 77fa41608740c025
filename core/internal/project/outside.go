package project

import (
	"cmp"
	"os"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
)

// Outside returns the project of a folder that is in no repository, and so has no
// checkout, no git and no state. If dir is empty it has no .sandcastle either.
func Outside(dir string) Project {
	// Nothing is ever found below a device.
	return Project{Repo: &git.Repo{CommonDir: os.DevNull}, Dir: cmp.Or(dir, os.DevNull)}
}
