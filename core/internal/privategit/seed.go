package privategit

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/sandcastle-go/sandcastle/core/internal/files"
	"github.com/sandcastle-go/sandcastle/core/internal/git"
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
	if err := d.seedIndex(ctx, seed); err != nil {
		return err
	}
	return d.giveRefs(ctx, seed.Commit, nil, nil)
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

// Refresh brings the directory's copy of the host's refs up to date. The refs
// that the agent has moved, and the branch that it is on, stay as they are.
func (d *Dir) Refresh(ctx context.Context, branch string) error {
	seed, now, err := d.readRefs()
	if err != nil {
		return err
	}
	kept := now.changedFrom(seed)
	if own := git.BranchRef(branch); now[own] != "" {
		kept[own] = now[own]
	}
	maps.DeleteFunc(kept, func(name, _ string) bool { return !strings.HasPrefix(name, "refs/") })
	pinned, err := d.Repo.Resolve(ctx, d.pin())
	if err != nil {
		return err
	}
	return d.giveRefs(ctx, seed[headName], strings.Fields(pinned), kept)
}

// giveRefs pins the host's refs, head and the commits, and writes the refs into
// the directory, beneath those to be kept.
func (d *Dir) giveRefs(ctx context.Context, head string, commits []string, kept refs) error {
	hostRefs, err := d.Repo.Refs(ctx, "refs/heads", "refs/tags", "refs/remotes")
	if err != nil {
		return err
	}
	seed := refs{}
	for _, ref := range hostRefs {
		if ref.Commit != "" {
			seed[ref.Name] = ref.ID
			commits = append(commits, ref.Commit)
		}
	}
	pinned, err := d.Repo.Gather(ctx, append(commits, head), time.Now().Unix())
	if err != nil {
		return err
	}
	if err := d.Repo.UpdateRefs(ctx, "pin", git.RefUpdate{Name: d.pin(), To: pinned}); err != nil {
		return err
	}
	packed := maps.Clone(seed)
	maps.Copy(packed, kept)
	seed[headName], d.imported = head, nil
	if err := d.replace(filepath.Join(sharedName, "packed-refs"), packed.format()); err != nil {
		return err
	}
	return d.replace(seedName, seed.format())
}

// replace writes a file in one step. A rename does not follow a link that the
// agent has put at its destination.
func (d *Dir) replace(name string, content []byte) error {
	next := d.file("next")
	if err := os.WriteFile(next, content, 0o666); err != nil {
		return err
	}
	return os.Rename(next, d.file(name))
}
