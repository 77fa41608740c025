package git

import (
	"context"
	"strings"
)

// MergesSaying returns the messages, by commit, of a range's merges that mention text.
func (r *Repo) MergesSaying(ctx context.Context, commits Range, text string) (map[string]string, error) {
	out, err := r.do(ctx, call{
		args:  []string{"rev-list", "--merges", "--fixed-strings", "--grep=" + text, "--no-commit-header", "--encoding=UTF-8", "--format=%x00%H %B", "--stdin"},
		stdin: lines(commits.revisions()...),
	})
	messages := map[string]string{}
	for _, record := range records(out) {
		if commit, message, _ := strings.Cut(record, " "); IsID(commit) {
			messages[commit] = message
		}
	}
	return messages, err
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

// Subjects lists the newest of a range's commits, each with its short id, the newest last.
func (r *Repo) Subjects(ctx context.Context, commits Range) (string, error) {
	return r.do(ctx, call{
		args:  []string{"rev-list", "--max-count=100", "--reverse", "--no-commit-header", "--format=%h %<(200,trunc)%s", "--stdin"},
		stdin: lines(commits.revisions()...),
	})
}

// ForkPoint returns the newest commit that two have in common, or "" if there is none.
func (r *Repo) ForkPoint(ctx context.Context, one, other string) (string, error) {
	commit, err := r.run(ctx, "merge-base", one, other)
	if exitedWith(err, 1) {
		return "", nil
	}
	return commit, err
}

// Excerpt returns the start of the diff between two commits, which names all its files
// first, and whether that is all of it.
func (r *Repo) Excerpt(ctx context.Context, from, to string, limit int) (diff string, whole bool, err error) {
	start := &head{room: limit}
	_, err = r.do(ctx, call{args: []string{"diff-tree", "-r", "--patch", "--stat=200", "--find-renames", "--no-ext-diff", "--no-textconv", from, to}, stdout: start})
	return start.text.String(), start.room >= 0, err
}

// head keeps what it has room for.
type head struct {
	text strings.Builder
	room int
}

func (h *head) Write(p []byte) (int, error) {
	h.text.Write(p[:min(len(p), max(h.room, 0))])
	h.room -= len(p)
	return len(p), nil
}
