package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/lock"
	"github.com/sandcastle-go/sandcastle/core/internal/project"
	"github.com/sandcastle-go/sandcastle/core/internal/store"
	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
)

func branchClaim(branch string) string { return "branch " + branch }

// Claim takes the plan's branch or folder for this process, or is refused. It
// makes only a record; the worktree must then be opened, and in any case closed.
func Claim(ctx context.Context, db *store.Store, plan *Plan) (*Worktree, error) {
	repo, options := plan.project.Repo, plan.options
	w := &Worktree{project: plan.project, plan: plan, commits: plan.commits, store: db, warn: func(string) {}, past: map[string]bool{}, record: &store.Worktree{
		ID: options.ID, State: store.Disposable, Holder: options.Holder, Strategy: string(options.Strategy),
		Target: plan.target, Start: plan.start, Protected: options.Protected,
		Repositories: []store.Repository{{Path: ".", CommonDir: repo.CommonDir, Tip: plan.incoming}},
	}}
	if w.InPlace() {
		w.record.Claim, w.record.Dir, w.record.Branch = "folder "+repo.Dir, repo.Dir, temporaryBranch(options.ID)
	} else {
		w.record.Claim, w.record.Branch = branchClaim(plan.Source()), plan.Source()
		w.record.Dir = plan.project.Path(project.Worktrees, options.ID)
	}
	if options.Strategy == Branch {
		w.record.Dir = plan.project.Path(project.Worktrees, files.Slug(options.Branch)+"-"+options.ID)
	}
	if plan.continues() {
		if err := w.adoptPreserved(ctx); err != nil {
			return nil, err
		}
	}

	if unchanged, err := w.hold(ctx); err != nil {
		return nil, err
	} else if !unchanged {
		return Claim(ctx, db, plan)
	}
	if err := db.Claim(w.record); err != nil {
		w.Release()
		if held, ok := errors.AsType[*store.HeldError](err); ok {
			return nil, w.heldBy(held.Holder)
		}
		return nil, err
	}
	return w, nil
}

func (w *Worktree) heldBy(holder string) error {
	if w.InPlace() {
		return refusal.Errorf("%s is already working in %s: wait for it, or use --strategy merge-to-head to run beside it", holder, w.record.Dir)
	}
	return refusal.Errorf("the branch %s is held by %s: wait for it, or choose another branch", w.record.Branch, holder)
}

// adoptPreserved takes over the branch's preserved worktree if it has one, and
// refuses a branch that is in use anywhere else.
func (w *Worktree) adoptPreserved(ctx context.Context) error {
	kept, err := w.store.Claimant(w.record.Claim)
	if err != nil {
		return err
	}
	if kept != nil && kept.State != store.Preserved {
		return w.heldBy(kept.Holder)
	}
	if kept, err = relocate(w.project.Repo, w.store, kept); err != nil {
		return err
	}
	checkout, err := w.project.Repo.CheckoutOf(ctx, w.record.Branch)
	switch {
	case err != nil:
		return err
	case checkout == nil && kept != nil && !files.Exists(kept.Dir):
		return w.forgetDeleted(ctx, kept)
	case checkout == nil:
		return nil
	case kept == nil || kept.Dir != checkout.Dir:
		return refusal.Errorf("the branch %s is checked out in %s: switch that checkout to another branch, or choose another", w.record.Branch, checkout.Dir)
	}
	w.reused, w.record.State = true, store.Working
	w.record.ID, w.record.Dir, w.record.Repositories = kept.ID, kept.Dir, kept.Repositories
	return nil
}

// forgetDeleted clears away a preserved worktree that the user has deleted, whose
// branch git still counts as checked out.
func (w *Worktree) forgetDeleted(ctx context.Context, kept *store.Worktree) error {
	alive, err := lock.Try(Liveness(w.project.Repo, kept.ID))
	if err != nil {
		return w.heldBy("another run")
	}
	defer alive.Remove()
	old := &Worktree{project: w.project, store: w.store, record: kept, warn: w.warn}
	if err := old.load(ctx); err != nil {
		return err
	}
	if slices.ContainsFunc(old.parts, func(p *part) bool { return p.inherited }) {
		return old.removeTrees(ctx) // Its private git directory may still hold work.
	}
	return old.dispose(ctx)
}

// Open makes the working tree, or brings a preserved one up to date.
func (w *Worktree) Open(ctx context.Context) error {
	switch {
	case w.InPlace():
		w.record.Repositories = []store.Repository{{Path: ".", CommonDir: w.project.Repo.CommonDir, GitDir: w.project.Repo.GitDir}}
		w.addPart(w.project.Repo)
		return nil
	case w.reused:
		return w.reopen(ctx)
	}
	return w.create(ctx, w.plan)
}

func (w *Worktree) create(ctx context.Context, plan *Plan) error {
	repo, record := w.project.Repo, w.record
	if _, err := w.project.Reserve(project.Worktrees); err != nil {
		return err
	}
	var tip string
	if plan.continues() {
		var err error
		if tip, err = repo.Resolve(ctx, git.BranchRef(record.Branch)); err != nil {
			return err
		}
	}
	if record.OwnsBranch = tip == ""; record.OwnsBranch {
		tip = plan.base
	} else if plan.options.BaseBranch != "" {
		w.warn(fmt.Sprintf("the branch %s exists already, so the base branch is not used", record.Branch))
	}
	record.Repositories = []store.Repository{{Path: ".", CommonDir: repo.CommonDir, Branch: record.Branch, Base: tip, Tip: tip}}
	if err := w.store.Save(record); err != nil {
		return err
	}
	add := repo.AddWorktree
	if record.OwnsBranch {
		add = repo.AddWorktreeOnNewBranch
		if err := repo.UpdateRefs(ctx, "create", git.RefUpdate{Name: git.BranchRef(record.Branch), To: tip, New: true}); err != nil {
			if !git.Declined(err) {
				return err
			}
			record.OwnsBranch = false
			return refusal.Errorf("the branch %s cannot be made: no branch may be named like a folder of another, so rename the one that git names (%w)", record.Branch, err)
		}
	}
	tree, err := add(ctx, record.Dir, record.Branch)
	if err != nil {
		return err
	}
	record.Repositories[0].GitDir = tree.GitDir
	w.addPart(tree)
	return w.fillSubmodules(ctx, repo, tree)
}

// reopen continues in a preserved worktree, and undoes nothing in it.
func (w *Worktree) reopen(ctx context.Context) error {
	if err := w.load(ctx); err != nil {
		return err
	}
	top := w.parts[0]
	if top.private.Operation() != "" {
		tip, err := top.repo.Resolve(ctx, git.BranchRef(w.record.Branch))
		if err == nil && tip != w.record.Repositories[0].Tip {
			// The user has finished by hand what the agent left half done.
			top.inherited, err = false, top.private.Remove(ctx)
		}
		if err != nil {
			return err
		}
	}
	for _, busy := range []string{top.private.Operation(), git.Operation(top.repo.GitDir)} {
		if busy != "" {
			w.warn(fmt.Sprintf("the preserved worktree %s is in the middle of a %s, and the agent finds it that way", w.record.Dir, busy))
			return nil
		}
	}
	if top.inherited {
		return nil
	}
	return w.catchUp(ctx)
}

// load opens the working trees that the record names.
func (w *Worktree) load(ctx context.Context) error {
	for position, record := range w.record.Repositories {
		p := w.addPart(w.project.Repo)
		p.inherited = p.private.Exists()
		err := w.noticeIfGone(ctx, position)
		if err == nil && !p.gone {
			err = p.open(ctx, filepath.Join(w.record.Dir, record.Path), record.GitDir)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// noticeIfGone has a part whose working tree has been deleted go on with its
// repository alone, into which its commits can still be collected.
func (w *Worktree) noticeIfGone(ctx context.Context, position int) error {
	p, record := w.parts[position], w.record.Repositories[position]
	if p.gone || isRealDir(filepath.Join(w.record.Dir, record.Path)) && files.Exists(record.GitDir) {
		return nil
	}
	p.gone, p.repo, p.private.Repo = true, w.project.Repo, w.project.Repo
	if position == 0 {
		return nil
	}
	return p.open(ctx, record.CommonDir, record.CommonDir)
}

func (p *part) open(ctx context.Context, dir, gitDir string) error {
	repo, err := git.Open(ctx, dir, gitDir)
	if err == nil {
		p.repo, p.private.Repo = repo, repo
	}
	return err
}

// isRealDir reports whether path is a folder that is reached through no link.
func isRealDir(path string) bool {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil || resolved != path {
		return false
	}
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
