package destination

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/landed"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
)

const pullRequestPrefix = "sandcastle/pr/"

// pullRequests gives each task a branch of its own to land on, so that its pull request
// has no other task's work but what it depends on.
type pullRequests struct {
	checkout
	remote     *remote
	name, base string
	// pushed are the remote's branches, and merged the tasks that base has.
	pushed, merged map[string]string

	mu sync.Mutex
	// below has, for each task, the open pull requests that one which needs it must build on.
	below map[string][]proposal
}

// proposal is an open pull request.
type proposal struct{ branch, commit, url string }

func branchOf(task Task) string { return pullRequestPrefix + path.Base(task.Branch) }

func openPullRequests(ctx context.Context, c checkout) (p *pullRequests, err error) {
	p = &pullRequests{checkout: c, name: cmp.Or(c.Into, c.branch), below: map[string][]proposal{}}
	if p.name == "" {
		return nil, refusal.Errorf("HEAD is detached, so pull requests have no branch to be for: switch to one, or name one with --into")
	}
	if p.remote, err = remoteFor(c, p.name); err != nil {
		return nil, err
	}
	if err := p.checkGH(ctx); err != nil {
		return nil, err
	}
	if p.pushed, err = p.remote.fetch(ctx, p.name, pullRequestPrefix+"*"); err != nil {
		return nil, err
	}
	if err := p.chooseBase(ctx); err != nil {
		return nil, err
	}
	p.merged, err = landed.Find(ctx, p.repo, p.base, "", p.isOpen)
	return p, err
}

// chooseBase takes the user's branch only if it has all that the remote's has, since
// pull requests are merged there.
func (p *pullRequests) chooseBase(ctx context.Context) error {
	local, err := p.repo.Resolve(ctx, git.BranchRef(p.name))
	theirs := p.pushed[p.name]
	switch p.base = cmp.Or(theirs, local); {
	case err != nil:
		return err
	case p.base == "":
		return refusal.Errorf("there is no branch %s for pull requests to be for: name another with --into", p.name)
	case theirs == "" && !p.Offline:
		p.Warn(fmt.Sprintf("%s has no branch %s, and no pull request can be opened until you push it", p.remote.name, p.name))
	}
	if local == "" || local == p.base {
		return nil
	}
	ahead, err := p.repo.Contains(ctx, local, theirs)
	if ahead {
		p.base = local
		p.Warn(fmt.Sprintf("%s has commits that are not pushed, and each pull request will have them too", p.name))
	}
	return err
}

func (p *pullRequests) Start() (branch, commit string) { return p.name, p.base }
func (p *pullRequests) Make(context.Context) error     { return nil }

func (p *pullRequests) Landed(ctx context.Context, task Task) (string, error) {
	p.setBelow(task, p.needed(task)...)
	if commit := p.merged[task.Branch]; commit != "" {
		return commit, nil
	}
	tip, err := p.repo.Resolve(ctx, git.BranchRef(branchOf(task)))
	if tip = cmp.Or(p.pushed[branchOf(task)], tip); err != nil || tip == "" {
		return "", err
	}
	found, err := landed.Find(ctx, p.repo, tip, p.base, func(branch string) bool { return branch == task.Branch })
	return found[task.Branch], err
}

func (p *pullRequests) setBelow(task Task, proposals ...proposal) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.below[task.Branch] = proposals
}

func (p *pullRequests) needed(task Task) (needed []proposal) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, need := range task.Needs {
		needed = append(needed, p.below[need]...)
	}
	slices.SortFunc(needed, func(a, b proposal) int { return strings.Compare(a.branch, b.branch) })
	return slices.Compact(needed)
}

func (p *pullRequests) Aim(ctx context.Context, task Task) (string, error) {
	start := p.base
	for i, need := range p.needed(task) {
		var err error
		if i == 0 {
			start = need.commit
		} else if start, err = p.join(ctx, start, need); err != nil {
			return "", err
		}
	}
	return branchOf(task), p.repo.UpdateRefs(ctx, "work", git.RefUpdate{Name: git.BranchRef(branchOf(task)), To: start})
}

// join returns a commit that has both start and need.
func (p *pullRequests) join(ctx context.Context, start string, need proposal) (string, error) {
	switch fork, err := p.repo.ForkPoint(ctx, start, need.commit); {
	case err != nil || fork == need.commit:
		return start, err
	case fork == start:
		return need.commit, nil
	}
	merged, err := p.repo.Merge(ctx, start, need.commit)
	if err != nil || merged.Tree == "" {
		return "", cmp.Or(err, fmt.Errorf("%w, so merge their pull requests first: %s", ErrConflict, strings.Join(merged.Conflicts, ", ")))
	}
	return p.repo.Commit(ctx, merged.Tree, "Merge "+need.branch, start, need.commit)
}

func (p *pullRequests) Deliver(ctx context.Context, task Task, commit string) (Delivery, error) {
	branch, needed := branchOf(task), p.needed(task)
	if p.merged[task.Branch] != "" {
		p.setBelow(task)
		return Delivery{}, nil
	}
	delivery, err := p.lookUp(ctx, branch)
	if err == nil && delivery.PullRequest == "" {
		if p.pushed[branch] == "" {
			err = p.remote.push(ctx, p.base, commit, branch)
		}
		if err == nil {
			delivery, err = p.propose(ctx, task, needed)
		}
	}
	if p.setBelow(task); delivery.Pending {
		p.setBelow(task, proposal{branch, cmp.Or(p.pushed[branch], commit), delivery.PullRequest})
	}
	return delivery, err
}

func (p *pullRequests) Forget(ctx context.Context, task Task) error {
	if inUse, err := p.repo.CheckoutOf(ctx, branchOf(task)); err != nil || inUse != nil {
		return err
	}
	return p.repo.UpdateRefs(ctx, "clean up", git.RefUpdate{Name: git.BranchRef(branchOf(task))})
}
