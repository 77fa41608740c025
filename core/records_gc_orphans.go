package core

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/privategit"
	"github.com/sandcastle-go/sandcastle/core/internal/worktree"
	"github.com/sandcastle-go/sandcastle/internal/files"
)

// ownerOf returns the id of the worktree that a name, less its folder, begins with.
func ownerOf(name string) string {
	id, _, _ := strings.Cut(strings.NewReplacer("-", ".", "/", ".").Replace(name), ".")
	return id
}

// eachOrphan calls do for the names, under a prefix, of worktrees that are no more.
func (g *collector) eachOrphan(ctx context.Context, prefix string, names []string, do func(ctx context.Context, id, name string) error) error {
	var errs []error
	for _, name := range names {
		id := ownerOf(strings.TrimPrefix(name, prefix))
		if len(id) != len(newID()) || !git.IsHex(id) {
			continue
		}
		// Holding the id of one that is recorded would hide its death from a recovery.
		if record, err := g.db.Worktree(id); err != nil || record != nil && !g.emptied[id] {
			errs, g.needed[id] = append(errs, err), true
			continue
		}
		errs = append(errs, g.eachUnheld(ctx, []string{id}, func(ctx context.Context, _ *worktree.Hold, id string) error {
			if record, err := g.db.Worktree(id); err != nil || record != nil && !g.dryRun {
				return err
			}
			return do(ctx, id, name)
		}))
	}
	return errors.Join(errs...)
}

// branches removes the temporary ones whose commits a lasting branch has too.
func (g *collector) branches(ctx context.Context) error {
	repo, temporary := g.project.Repo, git.BranchRef(worktree.TemporaryBranches)
	refs, err := repo.Refs(ctx, "refs/heads")
	if err != nil {
		return err
	}
	var names, lasting []string
	tips := map[string]string{}
	for _, ref := range refs {
		if strings.HasPrefix(ref.Name, temporary) {
			names, tips[ref.Name] = append(names, ref.Name), ref.ID
		} else if ref.Commit != "" {
			lasting = append(lasting, ref.Commit)
		}
	}
	return g.eachOrphan(ctx, temporary, names, func(ctx context.Context, id, ref string) error {
		branch := strings.TrimPrefix(ref, git.BranchRef(""))
		left := g.leftBy(id, LeftoverBranch, branch)
		left.Commit = tips[ref]
		known := lasting
		// A merge works on a copy of its branch, which may be a temporary one.
		if run, _ := g.db.LastRunIn(id); run != nil && RunKind(run.Kind) == RunKindMerge && run.Source != branch {
			if source, _ := repo.Resolve(ctx, git.BranchRef(run.Source)); source != "" {
				known = append(slices.Clip(known), source)
			}
		}
		unmerged, commitsErr := repo.Commits(ctx, git.Range{Tips: []string{tips[ref]}, Known: known})
		checkout, err := repo.CheckoutOf(ctx, branch)
		switch err = errors.Join(commitsErr, err); {
		case err != nil:
			return err
		case len(unmerged) > 0:
			g.keep(left, fmt.Sprintf("it has commits (%d) that are not merged", len(unmerged)))
		case checkout != nil && (!g.dryRun || !g.emptied[id]):
			g.keep(left, "it is checked out in "+checkout.Dir)
		default:
			return g.remove(left, func() error { return g.deleteRef(ctx, ref, tips[ref]) })
		}
		g.needed[id] = true
		return nil
	})
}

func (g *collector) deleteRef(ctx context.Context, name, from string) error {
	repo := g.project.Repo
	if err := errors.Join(repo.ClearStalePackedRefs(ctx), git.ClearStaleLocks(ctx, repo.RefLock(name))); err != nil {
		return err
	}
	if now, err := repo.Resolve(ctx, name); err != nil || now == "" { // It went with its worktree.
		return err
	}
	return repo.UpdateRefs(ctx, "gc", git.RefUpdate{Name: name, From: from})
}

// state removes what a death in the midst of cleaning up has left.
func (g *collector) state(ctx context.Context) error {
	const pins = "refs/sandcastle/pins/"
	repo := g.project.Repo
	var names []string
	entries, _ := os.ReadDir(repo.StatePath("worktrees")) // There is none until the first is made.
	for _, entry := range entries {
		names = append(names, ownerOf(entry.Name()))
	}
	// Lock files go with the taking of their locks.
	err := g.eachOrphan(ctx, "", slices.Compact(names), func(_ context.Context, id, _ string) error {
		left := g.leftBy(id, LeftoverState, repo.StatePath("worktrees", id))
		sandboxes, err := g.db.Sandboxes(id)
		switch {
		case err != nil || g.emptied[id] || len(sandboxes) > 0 || !files.Exists(left.Name):
			return err
		case privategit.Seeded(left.Name):
			g.needed[id] = true
			g.keep(left, "it has a sandbox's git directory, which may hold commits")
			return nil
		}
		return g.remove(left, func() error { return files.RemoveAll(left.Name) })
	})
	refs, refsErr := repo.Refs(ctx, pins)
	names = nil
	for _, ref := range refs {
		names = append(names, ref.Name)
	}
	return errors.Join(err, refsErr, g.eachOrphan(ctx, pins, names, func(ctx context.Context, id, ref string) error {
		if g.emptied[id] || privategit.Seeded(repo.StatePath("worktrees", id)) {
			return nil
		}
		return g.remove(g.leftBy(id, LeftoverRef, ref), func() error { return g.deleteRef(ctx, ref, "") })
	}))
}
