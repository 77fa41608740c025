package git

import (
	"context"
	"slices"
	"strings"
)

// Pushed reports whether a branch of some remote has the commit. It goes by the
// remote-tracking branches, and asks only a remote that is tracked in part, as that of
// a shallow clone is, since a push to it leaves no trace here.
func (r *Repo) Pushed(ctx context.Context, commit string) (bool, error) {
	unpushed, err := r.run(ctx, "rev-list", "--max-count=1", commit, "--not", "--remotes", "--")
	if err != nil || unpushed == "" {
		return err == nil, err
	}
	for _, remote := range r.Config.Names("remote") {
		if slices.ContainsFunc(r.Config, func(s Setting) bool {
			return s.Key == "remote."+remote+".fetch" && strings.Contains(s.Value, "refs/heads/*:refs/remotes/")
		}) {
			continue
		}
		heads, err := r.run(ctx, "ls-remote", "--heads", "--", remote)
		if Declined(err) {
			continue // What cannot be reached is not known to have it.
		} else if err != nil {
			return false, err
		}
		commits := Range{Tips: []string{commit}}
		for line := range strings.Lines(heads) {
			id, _, _ := strings.Cut(line, "\t")
			commits.Known = append(commits.Known, id)
		}
		unpushed, err := r.do(ctx, call{args: []string{"rev-list", "--max-count=1", "--ignore-missing", "--stdin"}, stdin: lines(commits.revisions()...)})
		if err != nil || unpushed == "" {
			return err == nil, err
		}
	}
	return false, nil
}
