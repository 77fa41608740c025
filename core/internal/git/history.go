package git

import (
	"context"
	"os"
	"slices"
	"strings"
)

// Range is the commits that Tips lead to and Known do not.
type Range struct{ Tips, Known []string }

func (r Range) revisions() []string {
	revisions := slices.Clone(r.Tips)
	for _, known := range r.Known {
		revisions = append(revisions, "^"+known)
	}
	return revisions
}

// Commits lists a range, parents before their children.
func (r *Repo) Commits(ctx context.Context, commits Range) ([]string, error) {
	history, err := r.Walk(ctx, commits)
	return history.Commits, err
}

// History is a range's commits, parents first, and the known ones that they grow from.
type History struct{ Commits, Roots []string }

// Walk reads a range's History.
func (r *Repo) Walk(ctx context.Context, commits Range) (History, error) { return r.walk(ctx, commits) }

func (r *Repo) walk(ctx context.Context, commits Range, options ...string) (history History, err error) {
	out, err := r.do(ctx, call{
		args:  append([]string{"rev-list", "--reverse", "--topo-order", "--boundary", "--stdin"}, options...),
		stdin: lines(commits.revisions()...),
	})
	for line := range strings.SplitSeq(out, "\n") {
		switch id, known := strings.CutPrefix(line, "-"); {
		case !IsID(id): // Any other object has a name after its id.
		case known:
			history.Roots = append(history.Roots, id)
		default:
			history.Commits = append(history.Commits, id)
		}
	}
	if err == nil && len(commits.Tips) == 1 && IsID(commits.Tips[0]) {
		r.memory.noteRoots(commits.Tips[0], history.Roots)
	}
	return history, err
}

// Contains reports whether commit is tip or one of its ancestors.
func (r *Repo) Contains(ctx context.Context, tip, commit string) (bool, error) {
	if tip == commit || r.memory.contains(tip, commit) {
		return true, nil
	}
	_, err := r.run(ctx, "merge-base", "--is-ancestor", commit, tip)
	if exitedWith(err, 1) {
		return false, nil
	}
	return err == nil, err
}

// MergeBases lists the last commits that two have in common. If one contains the
// other, that other is all.
func (r *Repo) MergeBases(ctx context.Context, one, other string) ([]string, error) {
	if one == other || r.memory.contains(other, one) {
		return []string{one}, nil
	}
	out, err := r.run(ctx, "merge-base", "--all", one, other)
	if exitedWith(err, 1) {
		return nil, nil
	}
	return strings.Fields(out), err
}

// ForkPoint returns the newest commit that two have in common, or "" if there is none.
func (r *Repo) ForkPoint(ctx context.Context, one, other string) (string, error) {
	commit, err := r.run(ctx, "merge-base", one, other)
	if exitedWith(err, 1) {
		return "", nil
	}
	return commit, err
}

// Ancestry returns the parents of each commit in a range.
func (r *Repo) Ancestry(ctx context.Context, commits Range) (map[string][]string, error) {
	out, err := r.do(ctx, call{args: []string{"rev-list", "--parents", "--stdin"}, stdin: lines(commits.revisions()...)})
	parents := map[string][]string{}
	for line := range strings.Lines(out) {
		ids := strings.Fields(line)
		parents[ids[0]] = ids[1:]
	}
	return parents, err
}

// Origin returns the commit that some commits, oldest first, were made on top of. If they
// have taken in later ones from elsewhere, it is the latest of those.
func (r *Repo) Origin(ctx context.Context, commits []string) (string, error) {
	out, err := r.do(ctx, call{args: []string{"rev-list", "--reverse", "--topo-order", "--parents", "--stdin"}, stdin: lines(commits[len(commits)-1], "^"+commits[0]+"^@")})
	if err != nil {
		return "", err
	}
	after := map[string]bool{}
	for _, commit := range commits {
		after[commit] = true
	}
	var edge []string
	for line := range strings.Lines(out) {
		ids := strings.Fields(line)
		if after[ids[0]] = slices.ContainsFunc(ids, func(id string) bool { return after[id] }); after[ids[0]] {
			edge = append(edge, slices.DeleteFunc(ids[1:], func(id string) bool { return after[id] })...)
		}
	}
	if len(edge) == 0 {
		return r.run(ctx, "hash-object", "-t", "tree", os.DevNull)
	}
	return edge[len(edge)-1], nil
}

// Lacks returns those of the commits that tip does not lead to, which are all if it is empty.
func (r *Repo) Lacks(ctx context.Context, tip string, commits []string) ([]string, error) {
	if tip == "" || len(commits) == 0 {
		return commits, nil
	}
	types, err := r.types(ctx, commits)
	if err != nil {
		return nil, err
	}
	present := slices.DeleteFunc(slices.Clone(commits), func(commit string) bool { return types[commit] != "commit" })
	beyond, err := r.Commits(ctx, Range{Tips: append(present, tip), Known: []string{tip}})
	for _, commit := range beyond {
		delete(types, commit)
	}
	return slices.DeleteFunc(slices.Clone(commits), func(commit string) bool { return types[commit] == "commit" }), err
}
