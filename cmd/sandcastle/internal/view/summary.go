package view

import (
	"fmt"
	"time"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/internal/shellword"
)

// Summarize says how a run ended, where its commits are, and what to do next.
func Summarize(out Output, result *core.Result, took time.Duration, flags MergeFlags) {
	style, verdict := verdictOf(result)
	facts := append([]string{roughly(took)}, spending(result.Usage())...)
	if n := len(result.Iterations); n > 0 {
		facts = append([]string{count(n, "iteration")}, facts...)
	}
	fmt.Fprint(out, out.headline(style, verdict, whereabouts(result), facts))
	out.fact("why", result.MergeReason)
	if check := result.Check; check != nil && check.Passed {
		out.fact("check", "passed: "+check.Command)
	}
	listHosts(out, result.Hosts)
	out.fact("output", string(result.Output))
	if n := len(result.Iterations); n > 0 && result.Iterations[n-1].SessionFilePath != "" {
		out.fact("session", result.Iterations[n-1].SessionID+"   # for --resume-session")
	}
	out.fact("worktree", result.PreservedWorktreePath)
	for _, ref := range result.SavedRefs {
		out.fact("saved", ref)
	}
	out.fact("log", result.LogFilePath)
	for _, step := range nextSteps(result, flags) {
		out.fact("next", step)
	}
}

func verdictOf(result *core.Result) (Style, string) {
	switch {
	case result.Status == core.StatusFailed:
		return Red, "Failed."
	case result.Status == core.StatusLimited:
		return Yellow, "Stopped by --" + string(result.Limit.Name) + "."
	case result.Status == core.StatusCancelled:
		return Yellow, "Cancelled."
	case result.Unmerged():
		return Yellow, "Not merged (" + string(result.Merge) + ")."
	case result.Limit != nil:
		return Yellow, "Nothing changed any more."
	case result.Status == core.StatusExhausted:
		return Yellow, "Out of iterations."
	}
	return Green, "Done."
}

func whereabouts(result *core.Result) string {
	commits := count(len(result.Commits), "commit")
	switch {
	case result.Merge == core.MergeMerged:
		return commits + " merged into " + result.Branch + "."
	case result.Merge == core.MergeNothing && len(result.Iterations) == 0:
		return "There was nothing to merge."
	case len(result.Commits) == 0 && !result.Unmerged():
		return "No commits were made."
	}
	return commits + " on the branch " + result.Branch + "."
}

func nextSteps(result *core.Result, flags MergeFlags) []string {
	var steps []string
	branch := shellword.Quote(result.Branch)
	if n := len(result.Commits); n > 0 {
		// After a merge, the newest n commits need not be these.
		steps = append(steps, fmt.Sprintf("git log -p %.10s~..%.10s   # read the commits", result.Commits[0].SHA, result.Commits[n-1].SHA))
		if result.Merge != core.MergeMerged {
			steps = append(steps, mergeStep(result, flags))
		}
	}
	if path := result.PreservedWorktreePath; path != "" {
		steps = append(steps, "git -C "+shellword.Quote(path)+" status   # see what is uncommitted")
		if result.Merge == "" {
			steps = append(steps, "sandcastle run --branch "+branch+" …   # go on in that worktree")
		}
	}
	return steps
}
