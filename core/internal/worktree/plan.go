package worktree

import (
	"context"
	"errors"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/mergequeue"
	"github.com/sandcastle-go/sandcastle/core/internal/project"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
	"github.com/sandcastle-go/sandcastle/internal/suggest"
)

// Options describe a worktree.
type Options struct {
	// ID is new and unique. Holder names the run, for whoever finds it in their way.
	ID, Holder string
	Strategy   Strategy
	// Branch and BaseBranch are for the Branch strategy.
	Branch, BaseBranch string
	// Into is the target, by default the user's branch. Lands has a named branch merged into it.
	Into  string
	Lands bool
	// Copy are paths to bring from the user's checkout.
	Copy      []string
	Protected []string
	// Incoming is for MergeToHead.
	Incoming *Incoming
}

// Plan is Options that have been checked against the repository.
type Plan struct {
	options Options
	project project.Project
	// target, empty if detached, and start are the user's HEAD, or Into.
	target, start string
	// base is what a new branch is made from, and head the commit of the user's checkout.
	base, head string
	// incoming is the tip of Options.Incoming, and commits are what it brings.
	incoming string
	commits  []string
	// resumed is set if the temporary branch is there from before.
	resumed bool
}

// Prepare checks options, and makes nothing.
func Prepare(ctx context.Context, p project.Project, options Options) (*Plan, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	plan := &Plan{options: options, project: p}
	var err error
	if plan.options.Copy, err = copyPaths(p, options.Copy); err != nil {
		return nil, err
	}
	plan.target, plan.start, err = p.Repo.Head(ctx)
	if plan.head = plan.start; err == nil {
		err = plan.aim(ctx)
	}
	plan.base = plan.start
	switch busy := git.Operation(p.Repo.GitDir); {
	case errors.Is(err, git.ErrUnborn):
		return nil, refusal.Errorf("this repository has no commit yet: make a first commit, then run again")
	case err != nil:
		return nil, err
	case options.Incoming != nil:
		err = plan.planIncoming(ctx)
	case (options.Strategy == MergeToHead || options.Lands) && plan.target == "":
		return nil, refusal.Errorf("HEAD is detached, so merge-to-head has no branch to merge into: switch to a branch, or use --branch or --into")
	case options.Strategy == Head && busy != "":
		return nil, refusal.Errorf("your checkout is in the middle of a %s: finish it, or use --branch to work beside it", busy)
	case options.BaseBranch != "":
		if plan.base, err = p.Repo.Resolve(ctx, options.BaseBranch); err == nil && plan.base == "" {
			err = refusal.Errorf("the base branch %q does not exist: see `git branch --all`", options.BaseBranch)
		}
	}
	return plan, err
}

func (o Options) check() error {
	switch o.Strategy {
	case Head, MergeToHead:
		if o.Branch != "" || o.BaseBranch != "" {
			return refusal.Errorf("a branch or a base branch goes with the strategy branch and a branch name, not with %s", o.Strategy)
		}
	case Branch:
		if o.Branch == "" {
			return refusal.Errorf("the strategy branch needs a name: add --branch NAME")
		}
		if strings.HasPrefix(temporaryBranch(""), o.Branch+"/") {
			return refusal.Errorf("a branch named %s would be in the way of temporary branches: choose another name", o.Branch)
		}
		if !git.ValidBranch(o.Branch) {
			return refusal.Errorf("%q is not a valid branch name: see `git help check-ref-format`, and keep to %d bytes", o.Branch, git.MaxBranchName)
		}
	default:
		return refusal.Errorf("unknown strategy %q: %s", o.Strategy, suggest.Hint(string(o.Strategy), []string{string(Head), string(MergeToHead), string(Branch)}))
	}
	if o.Strategy == Head && len(o.Copy) > 0 {
		return refusal.Errorf("copy does not go with the strategy head, which works among your own files: drop it, or use --strategy merge-to-head")
	}
	for _, pattern := range o.Protected {
		if err := mergequeue.CheckPattern(pattern); err != nil {
			return refusal.Of(err)
		}
	}
	return nil
}

// Source is the branch that the agent will be on.
func (p *Plan) Source() string {
	switch p.options.Strategy {
	case Head:
		return p.Target()
	case Branch:
		return p.options.Branch
	}
	return temporaryBranch(p.options.ID)
}

// Target is the branch that the commits are for.
func (p *Plan) Target() string { return branchOrHead(p.target) }
