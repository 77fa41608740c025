// Package landed is git's record of the tasks that have landed: the trailers of their
// merge commits.
package landed

import (
	"context"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/internal/watchdog"
)

// BranchKey is the trailer that tells tasks apart. An id would not: two trackers may use
// the same, and a task may be reopened.
const BranchKey = "Sandcastle-Branch"

// Find returns the merge commits of the wanted tasks, by each task's branch, among the
// commits that tip has and known, which may be empty, does not.
//
// It looks through a person's merges, which may have brought a whole night's work, but
// not into what a task's own merge has brought: that is an agent's, whatever it says.
func Find(ctx context.Context, repo *git.Repo, tip, known string, wanted func(branch string) bool) (map[string]string, error) {
	ctx = watchdog.With(ctx, watchdog.Limit{}) // Git searches a long history in silence.
	commits := git.Range{Tips: []string{tip}}
	if known != "" {
		commits.Known = []string{known}
	}
	messages, err := repo.MergesSaying(ctx, commits, BranchKey)
	branches, worthIt := map[string]string{}, false
	for commit, message := range messages {
		if branch := branchOf(message); branch != "" {
			branches[commit], worthIt = branch, worthIt || wanted(branch)
		}
	}
	found := map[string]string{}
	if err != nil || !worthIt {
		return found, err
	}
	ancestry, err := repo.Ancestry(ctx, commits)
	for next := []string{tip}; len(next) > 0; {
		commit := next[len(next)-1]
		parents := ancestry[commit]
		delete(ancestry, commit)
		if branch := branches[commit]; branch != "" && len(parents) > 0 {
			if parents = parents[:1]; wanted(branch) {
				found[branch] = commit
			}
		}
		next = append(next[:len(next)-1], parents...)
	}
	return found, err
}

// branchOf reads the last paragraph alone, as git does.
func branchOf(message string) string {
	message = strings.TrimSpace(message)
	start := strings.LastIndex(message, "\n\n")
	if start < 0 {
		return ""
	}
	for line := range strings.Lines(message[start:]) {
		if branch, ok := strings.CutPrefix(line, BranchKey+": "); ok {
			return strings.TrimSpace(branch)
		}
	}
	return ""
}
