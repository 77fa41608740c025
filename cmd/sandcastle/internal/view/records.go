package view

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sandcastle-go/sandcastle/core"
)

// Runs prints a table of runs, without the columns that are empty.
func Runs(out Output, runs []core.RunRecord, all bool, now time.Time) {
	if len(runs) == 0 && all {
		fmt.Fprintln(out, "There are no runs.")
		return
	} else if len(runs) == 0 {
		fmt.Fprintln(out, "Nothing is running. `sandcastle ps --all` lists the runs that have ended.")
		return
	}
	const widest = 50
	rows := append(make([][]string, 0, len(runs)+1), []string{"ID", "STATUS", "AGE", "TIME", "COMMITS", "SPENT", "AGENT", "BRANCH", "NAME"})
	for _, run := range runs {
		agent := run.Agent
		if agent == "" && run.Kind != core.RunKindRun {
			agent = "(" + string(run.Kind) + ")"
		}
		rows = append(rows, []string{
			run.RunID, standing(run), between(run.StartedAt, now), between(run.StartedAt, endOf(run, now)), strconv.Itoa(run.CommitCount),
			cost(run.Usage), cell(agent, widest), cell(branchOf(run), widest), cell(run.Name, widest),
		})
	}
	printTable(out, rows)
}

func standing(run core.RunRecord) string {
	switch {
	case run.Discarded:
		return "discarded"
	case run.Status == core.StatusRunning && run.Phase != "":
		return "running (" + string(run.Phase) + ")"
	case run.Merge != "" && run.Merge != core.MergeNothing:
		return string(run.Status) + " (" + string(run.Merge) + ")"
	}
	return string(run.Status)
}

// endOf is zero if it is not known when the run's process died.
func endOf(run core.RunRecord, now time.Time) time.Time {
	switch run.Status {
	case core.StatusRunning:
		return now
	case core.StatusInterrupted:
		return time.Time{}
	}
	return run.EndedAt
}

func branchOf(run core.RunRecord) string {
	if run.Merge == core.MergeMerged || run.Merge == core.MergeNothing {
		return cmp.Or(run.TargetBranch, run.SourceBranch)
	}
	return run.SourceBranch
}

// SuggestResume adds to a summary how to go on with a run.
func SuggestResume(out Output, id string) {
	out.fact("next", "sandcastle resume "+id+"   # go on with it")
}

// Run says how a run stands, and what can be done with it.
func Run(out Output, run *core.RunDetails, now time.Time) {
	result := run.Result
	fmt.Fprintf(out, "Run %s: %s\n", run.RunID, standing(run.RunRecord))
	out.fact("name", run.Name)
	out.fact("agent", run.Agent)
	out.fact("sandbox", run.Sandbox)
	out.fact("strategy", string(run.Strategy))
	out.fact("branch", result.Branch)
	if run.TargetBranch != result.Branch {
		out.fact("target", run.TargetBranch)
	}
	out.fact("started", run.StartedAt.Format("2006-01-02 15:04:05"))
	var facts []string
	if end := endOf(run.RunRecord, now); !end.IsZero() {
		facts = append(facts, roughly(end.Sub(run.StartedAt)))
	}
	out.fact("spent", strings.Join(slices.Concat(facts, []string{count(run.IterationCount, "iteration")}, spending(run.Usage)), ", "))
	if n := len(result.Commits); n > 0 {
		out.fact("commits", fmt.Sprintf("%d, up to %.10s", n, result.Commits[n-1].SHA))
	}
	if check := result.Check; check != nil && (check.Passed || check.Reason != result.MergeReason) {
		out.fact("check", cmp.Or(check.Reason, "passed: "+check.Command))
	}
	out.fact("why", result.MergeReason)
	if run.MergedSince {
		out.fact("since", "merged into "+run.TargetBranch)
	}
	out.fact("error", result.Error)
	out.fact("output", string(result.Output))
	if n := len(result.Iterations); n > 0 {
		out.fact("session", result.Iterations[n-1].SessionID)
	}
	out.fact("worktree", result.PreservedWorktreePath)
	for _, ref := range result.SavedRefs {
		out.fact("saved", ref)
	}
	out.fact("log", result.LogFilePath)

	if run.Discarded {
		return
	}
	hasWork := len(result.Commits) > 0 || result.PreservedWorktreePath != ""
	if hasWork {
		out.fact("next", "sandcastle diff "+run.RunID+"   # read the change")
	}
	if run.Status == core.StatusRunning {
		out.fact("next", "sandcastle logs -f "+run.RunID+"   # follow it")
		return
	}
	if run.Resumable {
		SuggestResume(out, run.RunID)
	}
	if !run.MergedSince {
		out.fact("next", stepToLand(run))
	}
	if hasWork && result.Merge != core.MergeMerged && !run.MergedSince {
		out.fact("next", "sandcastle discard "+run.RunID+"   # drop its work")
	}
}

// stepToLand is empty for a run that has left nothing to land, or that is only to be resumed.
func stepToLand(run *core.RunDetails) string {
	result := run.Result
	task, named := strings.CutPrefix(run.Name, "task ")
	ofWork := named && strings.HasPrefix(run.SourceBranch, "sandcastle/task/") && !run.Resumable
	// A merge would leave the task open, and go without the work's flags.
	unlanded := result.Unmerged() && result.Merge != core.MergeHeld || run.Status == core.StatusFailed
	switch {
	case ofWork && unlanded && strings.HasSuffix(task, "…"): // The name has only the start of a long id.
		return "sandcastle report   # says how to retry its task"
	case ofWork && unlanded:
		return retryStep(task) + "   # go on with its task"
	case ofWork && run.Status != core.StatusCompleted && run.Merge == "":
		return "sandcastle work   # with the same flags: it goes on from here"
	case result.Unmerged() && len(result.Commits) > 0:
		return mergeStep(result, MergeFlags{Into: run.TargetBranch, CheckUnknown: result.Check == nil})
	}
	return ""
}
