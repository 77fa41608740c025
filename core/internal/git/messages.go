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

// Subjects lists the newest of a range's commits, each with its short id, the newest last.
func (r *Repo) Subjects(ctx context.Context, commits Range) (string, error) {
	return r.do(ctx, call{
		args:  []string{"rev-list", "--max-count=100", "--reverse", "--no-commit-header", "--format=%h %<(200,trunc)%s", "--stdin"},
		stdin: lines(commits.revisions()...),
	})
}
