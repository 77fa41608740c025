package mergequeue

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/leak"
)

// vet holds back a candidate that needs a person.
func (l *landing) vet(ctx context.Context, current, candidate string) error {
	diffs := []git.Diff{{Commit: candidate, Base: current}}
	for _, commit := range l.Commits {
		diffs = append(diffs, git.Diff{Commit: commit})
	}
	var protected, changes []git.Change
	var leaked *leak.Leak
	var all errgroup.Group
	all.Go(func() (err error) { leaked, err = leak.Find(ctx, l.repo, l.Secrets, current, l.Tip); return err })
	all.Go(func() (err error) {
		protected, err = l.repo.Changes(ctx, diffs, pathspecs(l.Protected, l.repo.ConfigInTree())...)
		return err
	})
	all.Go(func() (err error) { changes, err = l.repo.Between(ctx, current, candidate); return err })
	if err := all.Wait(); err != nil {
		return err
	}
	l.cautions = nil
	paths := git.Paths(changes)
	err := l.vetEmbedded(ctx, candidate, paths)
	if len(protected) > 0 && !l.Approved {
		err = stop(Held, "the commits touch a protected path", git.Paths(protected)...)
	}
	if err := l.withLeak(err, leaked); err != nil {
		return err
	}
	if hooks, ok := l.repo.HooksInTree(); ok && slices.ContainsFunc(paths, func(p string) bool { return strings.HasPrefix(p, hooks+"/") }) {
		l.cautions = append(l.cautions, "the commits change your git hooks in "+hooks+": read them before you next commit, or list that folder as protected")
	}
	if l.InPlace {
		return l.vetInPlace(ctx, candidate, paths)
	}
	filtered, err := l.repo.ForeignFiltered(ctx, candidate, paths)
	if len(filtered) > 0 {
		return needs("filter", filtered)
	}
	return err
}

// withLeak adds a secret to any other reason to hold, since one approval passes both.
func (l *landing) withLeak(err error, leaked *leak.Leak) error {
	held, isHeld := errors.AsType[*stopped](err)
	switch {
	case leaked == nil || err != nil && !isHeld:
		return err
	case l.Approved:
		l.cautions = append(l.cautions, leaked.String()+", and has been merged")
		return nil
	case isHeld:
		return stop(Held, held.Reason+"; and "+leaked.Reason(l.name))
	}
	return stop(Held, leaked.Reason(l.name))
}

// vetEmbedded holds a git directory that is committed as plain files. The user's
// git would obey its config as soon as they ran it in that folder.
func (l *landing) vetEmbedded(ctx context.Context, candidate string, paths []string) error {
	for _, changed := range paths {
		dir, name := path.Split(changed)
		if l.Approved || !slices.Contains([]string{"HEAD", "config", "commondir"}, name) {
			continue
		}
		has, err := l.repo.Has(ctx, candidate, dir+"HEAD", dir+"refs", dir+"commondir")
		if err != nil || len(has) > 1 && has[0] == dir+"HEAD" {
			return orStop(err, Held, "the commits put a git directory, whose config git would obey, in "+path.Clean(dir))
		}
	}
	return nil
}

// vetInPlace stops a merge whose content neither side wrote: that is not on disk.
func (l *landing) vetInPlace(ctx context.Context, candidate string, agents []string) error {
	if candidate == l.Tip {
		return nil
	}
	changes, err := l.repo.Between(ctx, l.Tip, candidate)
	both := slices.DeleteFunc(git.Paths(changes), func(path string) bool {
		_, found := slices.BinarySearch(agents, path)
		return !found
	})
	if len(both) > 0 {
		return stop(Blocked, "your commits and the agent's change the same files", both...)
	}
	return err
}
