package view

import (
	"os/user"
	"path/filepath"
	"slices"
)

// homes has the account's home too, since HOME can point elsewhere.
func homes(host Host) []string {
	paths := []string{host.Env["HOME"]}
	if account, err := user.Current(); err == nil {
		paths = append(paths, account.HomeDir)
	}
	return realFolders(paths)
}

// sealed lists the folders that hold the user's work, secrets and Sandcastle's state.
func sealed(host Host) []string {
	paths := []string{host.Workspace, host.StateDir}
	checkouts := []string{host.Repository}
	// From a linked worktree, the state is in another checkout's git directory.
	for dir := realPath(host.StateDir); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if exists(filepath.Join(dir, "HEAD")) && exists(filepath.Join(dir, "objects")) {
			paths = append(paths, dir)
			if filepath.Base(dir) == ".git" {
				checkouts = append(checkouts, filepath.Dir(dir))
			}
		}
	}
	paths = realFolders(append(paths, checkouts...))
	// These stay hidden even where the user mounts the checkout itself.
	for _, checkout := range realFolders(checkouts) {
		for _, name := range []string{".git", ".sandcastle"} {
			if path := filepath.Join(checkout, name); exists(path) && realPath(path) == path {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

func realFolders(paths []string) (found []string) {
	for _, path := range paths {
		if resolved := realPath(path); filepath.IsAbs(path) && resolved != "/" && exists(resolved) && !slices.Contains(found, resolved) {
			found = append(found, resolved)
		}
	}
	return found
}
