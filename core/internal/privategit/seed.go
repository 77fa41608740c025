package privategit

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/internal/files"
)

// Seed is how a private git directory begins.
type Seed struct {
	// Branch, empty if detached, and Commit are the working tree's HEAD.
	Branch, Commit string
	// Unseen are files and folders whose changes the agent's git must not notice.
	Unseen []string
	// Checkout is the user's own working tree, which their config's paths refer to.
	Checkout *git.Repo
	// InPlace says that the user's git, not Sandcastle's, checked the files out.
	InPlace bool
}

// Seed makes the directory, which must not exist.
func (d *Dir) Seed(ctx context.Context, seed Seed) error {
	shared := d.file(sharedName)
	if err := files.RemoveAll(d.Folder); err != nil { // what an unfinished Seed left
		return err
	}
	for _, dir := range []string{"objects/info", "refs/heads", "refs/tags", "info", "hooks"} {
		if err := os.MkdirAll(filepath.Join(shared, dir), 0o777); err != nil {
			return err
		}
	}
	head := seed.Commit
	if seed.Branch != "" {
		head = "ref: " + git.BranchRef(seed.Branch)
	}
	var alternates []string
	for i := range d.Repo.ObjectDirs() {
		alternates = append(alternates, d.borrowed(i))
	}
	contents := d.settings(seed)
	contents["HEAD"] = head + "\n"
	contents["objects/info/alternates"] = strings.Join(alternates, "\n") + "\n"
	contents["../"+pointerName] = "gitdir: " + d.inside("git") + "\n"
	contents["../"+emptyName] = ""
	for name, content := range contents {
		mode := os.FileMode(0o666)
		if filepath.Dir(name) == "hooks" {
			mode = 0o777
		}
		if err := os.WriteFile(filepath.Join(shared, name), []byte(content), mode); err != nil {
			return err
		}
	}
	var index errgroup.Group
	index.Go(func() error { return d.seedIndex(ctx, seed) })
	hostRefs, err := d.HostRefs(ctx)
	if err == nil {
		err = d.pinAll(ctx, seed.Commit, hostRefs)
	}
	if err := cmp.Or(err, index.Wait()); err != nil {
		return err
	}
	return d.giveRefs(seed.Commit, hostRefs, nil)
}

func (d *Dir) seedIndex(ctx context.Context, seed Seed) error {
	index := d.file(sharedName, "index")
	if git.Operation(d.Repo.GitDir) == "" {
		var frozen func(string) bool
		if len(seed.Unseen) > 0 {
			frozen = under(seed.Unseen)
		}
		return d.Repo.ExportIndex(ctx, index, seed.Commit, frozen)
	}
	// The agent takes up the rebase or merge where the user left it.
	for _, name := range git.OperationFiles() {
		err := files.Copy(ctx, d.Repo.GitDir, d.file(sharedName), name, func(string) bool { return false })
		if err != nil && !files.Absent(err) {
			return err
		}
	}
	return d.Repo.CopyIndex(index)
}

// under returns a test of whether a path is one of roots, or lies in one.
func under(roots []string) func(string) bool {
	set := make(map[string]bool, len(roots))
	for _, root := range roots {
		set[root] = true
	}
	return func(path string) bool {
		for ; path != "."; path = filepath.Dir(path) {
			if set[path] {
				return true
			}
		}
		return false
	}
}
