package files

import (
	"os"
	"path/filepath"
	"slices"
)

// Trustworthy drops from a search path the folders that an agent could write while
// it works at dir, if that is not empty: relative ones, and those in its checkout.
func Trustworthy(path []string, dir string) []string {
	checkout := outermostCheckout(dir)
	return slices.DeleteFunc(path, func(entry string) bool {
		return !filepath.IsAbs(entry) || checkout != "" && Reaches(checkout, entry)
	})
}

// SearchPath is the Trustworthy part of PATH.
func SearchPath(dir string) []string {
	return Trustworthy(filepath.SplitList(os.Getenv("PATH")), dir)
}

// outermostCheckout looks past a submodule or a worktree to the checkout that it
// lies in, but not as far as a home folder that keeps its dotfiles in git.
func outermostCheckout(dir string) (checkout string) {
	for ; dir != filepath.Dir(dir) && dir != ""; dir = filepath.Dir(dir) {
		if _, holdsHome := Within(dir, os.Getenv("HOME")); holdsHome && checkout != "" {
			break
		}
		if Exists(filepath.Join(dir, ".git")) {
			checkout = dir
		}
	}
	return checkout
}
