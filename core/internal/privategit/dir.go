// Package privategit makes the git directory that a sandbox has in place of the
// host's, and brings the agent's commits back out of it.
//
// Once a sandbox has seen that directory, the host treats it as data: it reads
// it through os.Root, and never runs git in it.
package privategit

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/internal/files"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// What a Dir keeps in its folder. A sandbox can write only the first.
const (
	sharedName     = "git"
	seedName       = "seed" // the refs as the host gave them; written last
	pointerName    = "pointer"
	nextName       = "next" // a file on its way to replacing another
	emptyName      = "empty"
	quarantineName = "quarantine"
)

// Dir is the private git directory for one working tree.
type Dir struct {
	// Repo is the host's view of that working tree.
	Repo *git.Repo
	// Folder is a host folder for the Dir alone.
	Folder string
	// Owner is the worktree's id, and Position tells its repositories apart.
	Owner    string
	Position int

	// The last import, which stands until the agent moves a ref.
	imported refs
	work     Work
}

// Exists reports whether the directory has been seeded.
func (d *Dir) Exists() bool { return files.Exists(d.file(seedName)) }

// Operation names what the agent's git is in the middle of, if anything.
func (d *Dir) Operation() string { return git.Operation(d.file(sharedName)) }

// Holds describes what the directory has that no import brings to the host, if
// it has anything.
func (d *Dir) Holds() string {
	switch {
	case d.work.Rejected != nil:
		return fmt.Sprintf("branches or stashes that git rejects (%v), in %s", d.work.Rejected, d.file(sharedName))
	case files.Exists(d.file(sharedName, "modules")):
		return "the repositories of submodules that it set up, in " + d.file(sharedName, "modules")
	}
	return ""
}

// Remove deletes the directory, whose tips must have been imported.
func (d *Dir) Remove(ctx context.Context) error {
	if err := d.Retire(ctx); err != nil {
		return err
	}
	return files.RemoveAll(d.Folder)
}

// Retire is Remove, but leaves the files, which then mean nothing, for the caller to delete.
func (d *Dir) Retire(ctx context.Context) error {
	if !files.Exists(d.Folder) {
		return nil
	}
	// From here on, a crash leaves nothing that looks worth salvaging.
	if err := os.RemoveAll(d.file(seedName)); err != nil {
		return err
	}
	return d.Repo.UpdateRefs(ctx, "unpin", git.RefUpdate{Name: d.Pin()})
}

// Mounts returns what puts the directory in place of the .git of the working
// tree that is at dir in the workspace.
func (d *Dir) Mounts(dir string) ([]*pb.Mount, error) {
	dotGit := path.Join(dir, ".git")
	info, err := os.Lstat(filepath.Join(d.Repo.Dir, ".git"))
	mounts := []*pb.Mount{Mount(d.file(sharedName), d.inside("git"), false)}
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		mounts = append(mounts, Mount(d.file(sharedName), dotGit, false))
	case info.Mode().IsRegular():
		mounts = append(mounts, Mount(d.file(pointerName), dotGit, true))
	default:
		return nil, fmt.Errorf("%s is a link, which a sandbox could replace: make it a file that says \"gitdir: PATH\"", filepath.Join(d.Repo.Dir, ".git"))
	}
	for i, objects := range d.Repo.ObjectDirs() {
		mounts = append(mounts, Mount(objects, d.borrowed(i), true))
		// It names host paths. The private directory lists the whole chain instead.
		if files.Exists(filepath.Join(objects, "info", "alternates")) {
			mounts = append(mounts, Mount(d.file(emptyName), path.Join(d.borrowed(i), "info", "alternates"), true))
		}
	}
	// Git LFS looks for objects beside those that git borrows.
	if lfs := d.hostLFS(); files.Exists(lfs) {
		mounts = append(mounts, Mount(lfs, path.Join(d.borrowed(0), "..", lfsObjects), true))
	}
	return mounts, nil
}

// Mount describes a mount.
func Mount(host, sandbox string, readOnly bool) *pb.Mount {
	return &pb.Mount{Host: []byte(host), Sandbox: []byte(sandbox), ReadOnly: readOnly}
}

func (d *Dir) file(names ...string) string {
	return filepath.Join(append([]string{d.Folder}, names...)...)
}

func (d *Dir) inside(name string) string { return fmt.Sprintf("/sandcastle/%d/%s", d.Position, name) }

func (d *Dir) borrowed(n int) string { return d.inside(fmt.Sprintf("borrowed/%d/objects", n)) }

// Pin is the ref that leads to every commit that the directory was given.
func (d *Dir) Pin() string { return fmt.Sprintf("refs/sandcastle/pins/%s-%d", d.Owner, d.Position) }
