package worktree

import (
	"context"
	"slices"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
)

// Start is where the target stood when the plan was made.
func (p *Plan) Start() string { return p.start }

// Resume turns the plan into that of a run which began when its target was at start.
// A head run gets another id, since refs of the first may keep work.
func (p *Plan) Resume(ctx context.Context, target, start, otherID string) error {
	switch {
	case p.options.Strategy == Branch:
		return nil
	case p.options.Strategy == Head && p.Target() != target:
		return refusal.Errorf("the run worked in your folder on %s, and you are now on %s: switch back first", target, p.Target())
	case p.options.Strategy == Head:
		p.options.ID = otherID
		return nil
	}
	tip, err := p.project.Repo.Resolve(ctx, git.BranchRef(p.Source()))
	if p.resumed = tip != ""; p.resumed {
		p.start = start
	}
	return err
}

// continues reports whether the plan's branch may exist, and have a preserved worktree.
func (p *Plan) continues() bool { return p.options.Strategy == Branch || p.resumed }

// Base returns the commit that the worktree is on, and whether its branch was made for it.
// It is for before Begin.
func (w *Worktree) Base() (commit string, newBranch bool) {
	return w.record.Repositories[0].Tip, w.record.OwnsBranch
}

// Recall has an open worktree count commits from before as this run's own.
func (w *Worktree) Recall(ctx context.Context, own []string) error {
	if !w.Merges() {
		w.commits = nil
		return nil
	}
	repo, record := w.project.Repo, w.record
	refs, err := repo.Refs(ctx, "refs/heads", "refs/remotes")
	if err != nil {
		return err
	}
	toLand := git.Range{Tips: []string{record.Repositories[0].Tip}, Known: []string{record.Start}}
	alone := toLand
	for _, ref := range refs {
		if ref.Name == git.BranchRef(record.Target) {
			toLand.Known = []string{record.Start, ref.Commit}
		}
		if ref.Name != git.BranchRef(record.Branch) && ref.Commit != "" && ref.Commit != toLand.Tips[0] {
			alone.Known = append(alone.Known, ref.Commit)
		}
	}
	others, err := repo.Commits(ctx, toLand)
	if err != nil {
		return err
	}
	only, err := repo.Commits(ctx, alone)
	if err != nil {
		return err
	}
	own = without(own, without(own, others))
	// These are the host's merges for a check, and what the user has added.
	others = without(others, own)
	if foreign := without(others, only); len(foreign) > 0 {
		return refusal.Errorf("%s has commits (%d) from your other branches, which would be merged with the agent's: if you want them all, run `sandcastle merge %[1]s`", record.Branch, len(foreign))
	}
	w.commits, w.rework = own, &rework{base: record.Start, commits: own, merges: others}
	return nil
}

func without(all, some []string) []string {
	drop := map[string]bool{}
	for _, item := range some {
		drop[item] = true
	}
	return slices.DeleteFunc(slices.Clone(all), func(item string) bool { return drop[item] })
}
