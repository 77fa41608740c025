package mounts

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxLinks is as many as filepath.EvalSymlinks follows.
const maxLinks = 255

// checkLinks refuses a host path that a link in the repository leads away from the
// working files, since an agent could have put that link there.
func (b Bases) checkLinks(name, resolved string) error {
	repository, err := filepath.EvalSymlinks(b.Repository)
	if b.Repository == "" || err != nil {
		return nil //nolint:nilerr // Where there is no repository, no agent has been.
	}
	link := firstLinkIn(repository, name)
	if link == "" {
		return nil
	}
	where := "out of the repository"
	if Within(resolved, repository) {
		steps := strings.Split(strings.ToLower(strings.TrimPrefix(resolved, repository)), "/")
		if resolved != repository && !slices.Contains(steps, ".git") && !slices.Contains(steps, ".sandcastle") {
			return nil
		}
		where = "to the repository's .git or .sandcastle"
	}
	return fmt.Errorf("the symbolic link %s leads %s, and an agent could have put it there; if you mean %s, name that real path instead",
		quoted(link), where, quoted(resolved))
}

// firstLinkIn follows an absolute path as the kernel does, and returns the first
// link on the way that lies in dir, or "".
func firstLinkIn(dir, name string) string {
	at, steps := "/", strings.Split(name, "/")
	for links := 0; len(steps) > 0 && links <= maxLinks; {
		next := filepath.Join(at, steps[0])
		steps = steps[1:]
		target, err := os.Readlink(next)
		if err != nil {
			at = next
			continue
		}
		if Within(next, dir) {
			return next
		}
		if links++; filepath.IsAbs(target) {
			at = "/"
		}
		steps = append(strings.Split(target, "/"), steps...)
	}
	return ""
}
