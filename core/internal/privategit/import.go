package privategit

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/internal/files"
)

// maxChangedRefs is how many branches, tags and stashes an agent may make.
const maxChangedRefs = 10_000

// Work is what an agent has committed since the directory's refs were given.
// All of it is in the host's object database.
type Work struct {
	// Tip is the agent's latest commit: its HEAD if it has committed there, and
	// otherwise its branch.
	Tip string
	// Commits lead to Tip and were not on the host, oldest first.
	Commits []string
	// Strays is the rest: stashes, tags and other branches, by a name for people.
	Strays map[string]string
	// Roots are commits of the host's that Tip is known to contain.
	Roots []string
	// Borrowed counts the other commits that Tip brings: the host's, from elsewhere.
	Borrowed int
	// Switched is set if Tip is not on the branch that the agent began on.
	Switched bool
	// Rejected is why the strays could not be imported, if they could not.
	Rejected error
}

// Import brings the agent's commits to the host, and moves no ref. Branch is the
// one that the agent began on, or empty if it began detached.
func (d *Dir) Import(ctx context.Context, branch string) (Work, error) {
	seed, now, err := d.readRefs()
	if err == nil && (d.imported == nil || !maps.Equal(now, d.imported)) {
		d.work, err = d.importWork(ctx, git.BranchRef(branch), seed, now)
	}
	if err != nil {
		d.imported = nil
		return Work{}, fmt.Errorf("collecting the agent's commits from %s: %w", d.file(sharedName), err)
	}
	d.imported = now
	return d.work, nil
}

func (d *Dir) importWork(ctx context.Context, branch string, seed, now refs) (Work, error) {
	changed := now.changedFrom(seed)
	maps.DeleteFunc(changed, func(name, _ string) bool { return strings.HasPrefix(name, "refs/remotes/") })
	work := Work{Tip: cmp.Or(seed[branch], seed[headName])}
	if len(changed) == 0 {
		return work, nil
	}
	if len(changed) > maxChangedRefs {
		return Work{}, fmt.Errorf("the agent changed %d refs, and the limit is %d: have it delete the branches and tags that it does not need", len(changed), maxChangedRefs)
	}
	base := work.Tip
	isStray := func(id string) bool { return id != changed[branch] && id != changed[headName] }
	got, err := d.transfer(ctx, base, changed)
	if git.Declined(err) && slices.ContainsFunc(distinct(changed), isStray) {
		// A bad stray must not keep the branch from the host.
		maps.DeleteFunc(changed, func(name, _ string) bool { return name != branch && name != headName })
		if work.Rejected = err; len(changed) == 0 {
			return work, nil
		}
		got, err = d.transfer(ctx, base, changed)
	}
	if err != nil {
		return Work{}, err
	}
	maps.DeleteFunc(changed, func(name, id string) bool {
		return got.types[id] != "commit" && (got.types[id] != "tag" || !strings.HasPrefix(name, "refs/tags/"))
	})
	if err := d.describe(ctx, &work, got.History, distinct(changed)...); err != nil {
		return Work{}, err
	}
	fresh := work.Commits

	work.Tip = cmp.Or(changed[branch], work.Tip)
	// Halfway through a rebase, HEAD has only some of the branch's commits.
	if head := changed[headName]; head != "" && d.Operation() != "rebase" && (seed[branch] == "" || slices.Contains(fresh, head)) {
		work.Tip, work.Switched = head, head != work.Tip
	}
	if !slices.Equal(distinct(changed), []string{work.Tip}) {
		history, err := d.Repo.Walk(ctx, git.Range{Tips: []string{work.Tip}, Known: []string{base}})
		if err := cmp.Or(err, d.describe(ctx, &work, history, work.Tip)); err != nil {
			return Work{}, err
		}
		work.Strays = strays(changed, got.types, fresh, work.Commits)
	}
	return work, nil
}

// describe sets the work's Commits, Roots and Borrowed, from the tips' history.
func (d *Dir) describe(ctx context.Context, work *Work, history git.History, tips ...string) (err error) {
	all := history.Commits
	// The reflog usually settles whose a commit is. It alone can tell one that a quick
	// script has made from the very same one that another run left on the host.
	made := d.madeByAgent()
	if slices.ContainsFunc(all, func(commit string) bool { return !made[commit] }) {
		var fresh []string
		fresh, err = d.Repo.Commits(ctx, git.Range{Tips: tips, Known: []string{d.Pin()}})
		for _, commit := range fresh {
			made[commit] = true
		}
	}
	total := len(all)
	work.Commits = slices.DeleteFunc(all, func(commit string) bool { return !made[commit] })
	work.Roots, work.Borrowed = history.Roots, total-len(work.Commits)
	return err
}

// strays picks the refs that lead to something that own does not.
func strays(changed refs, types map[string]string, fresh, own []string) map[string]string {
	unreached := map[string]bool{}
	for _, commit := range fresh {
		unreached[commit] = true
	}
	for _, commit := range own {
		delete(unreached, commit)
	}
	found := map[string]string{}
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(changed))) { // HEAD is the name of last resort.
		if id := changed[name]; unreached[id] || types[id] == "tag" {
			found[strings.TrimPrefix(strings.TrimPrefix(name, "refs/"), "heads/")] = id
			delete(unreached, id)
		}
	}
	return found
}

func distinct(r refs) []string { return slices.Compact(slices.Sorted(maps.Values(r))) }

// Save keeps an object under a ref of its own on the host, and returns the ref.
func (d *Dir) Save(ctx context.Context, name, id string) (string, error) {
	ref := fmt.Sprintf("refs/sandcastle/saved/%s/%s-%s", d.Owner, files.Slug(name), id[:10])
	return ref, d.Repo.UpdateRefs(ctx, "save "+files.Slug(name), git.RefUpdate{Name: ref, To: id})
}
