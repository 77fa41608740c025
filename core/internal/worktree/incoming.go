package worktree

import (
	"context"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
	"github.com/sandcastle-go/sandcastle/internal/suggest"
)

// Incoming is a branch that has the work already. Its worktree need not be opened
// unless an agent is to add to that.
type Incoming struct {
	Branch         string
	AllowProtected bool
}

// aim makes Into the target.
func (p *Plan) aim(ctx context.Context) (err error) {
	switch o := p.options; {
	case o.Into != "" && o.Into == o.Branch:
		return refusal.Errorf("the branch %s cannot be its own target: drop --branch to merge into it, or drop --into to commit to it", o.Into)
	case o.Into == "" || o.Into == p.target:
		return nil
	case o.Strategy == Head:
		return refusal.Errorf("the strategy head commits to the branch that you are on, which is not %.250s: switch to that, or use --strategy merge-to-head", o.Into)
	}
	p.target = p.options.Into
	p.start, err = findBranch(ctx, p.project.Repo, p.target, "refs/heads/")
	return err
}

func (p *Plan) planIncoming(ctx context.Context) (err error) {
	repo, incoming := p.project.Repo, p.options.Incoming
	switch p.target {
	case "":
		return refusal.Errorf("HEAD is detached, so there is no branch to merge into: switch to one, or name one with --into")
	case incoming.Branch:
		return refusal.Errorf("the branch %s cannot be merged into itself: name another, or use --into", p.target)
	}
	if p.incoming, err = findBranch(ctx, repo, incoming.Branch, "refs/heads/", "refs/remotes/", ""); err != nil {
		return err
	}
	history, err := repo.Walk(ctx, git.Range{Tips: []string{p.incoming}, Known: []string{p.start}})
	if p.commits = history.Commits; len(history.Commits) > 0 && len(history.Roots) == 0 {
		return refusal.Errorf("%s and %s have no commit in common: if you mean it, use `git merge --allow-unrelated-histories`", incoming.Branch, p.target)
	}
	return err
}

// findBranch returns the commit of the first ref that a prefix and the name make.
func findBranch(ctx context.Context, repo *git.Repo, name string, prefixes ...string) (string, error) {
	for i := 0; i < len(prefixes) && git.ValidBranch(name); i++ {
		if commit, err := repo.Resolve(ctx, prefixes[i]+name); err != nil || commit != "" {
			return commit, err
		}
	}
	refs, err := repo.Refs(ctx, "refs/heads")
	if err != nil {
		return "", err
	}
	var known []string
	for _, ref := range refs {
		known = append(known, strings.TrimPrefix(ref.Name, "refs/heads/"))
	}
	return "", refusal.Errorf("there is no branch %.250q: %s", name, suggest.Hint(name, known))
}

// Incoming is the commit of the branch that is to be merged.
func (p *Plan) Incoming() string { return p.incoming }

// dropIncoming deletes the temporary branch of an earlier run, now that it has landed.
func (w *Worktree) dropIncoming(ctx context.Context) error {
	branch := w.plan.options.Incoming.Branch
	if !strings.HasPrefix(branch, temporaryBranch("")) {
		return nil
	}
	if checkout, err := w.project.Repo.CheckoutOf(ctx, branch); err != nil || checkout != nil {
		return err
	}
	if err := w.project.Repo.UpdateRefs(ctx, "clean up", git.RefUpdate{Name: git.BranchRef(branch), From: w.plan.incoming}); !git.Declined(err) {
		return err
	}
	return nil // Somebody has added to it.
}
