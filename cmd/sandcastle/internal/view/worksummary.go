package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/internal/printable"
)

const (
	maxTitle = 100
	// maxReasonLines keeps a long question or review from pushing the other tasks off the screen.
	maxReasonLines = 8
)

// WorkFlags are those of a `work` that the commands after it need.
type WorkFlags struct {
	Merge MergeFlags
	PR    bool
}

func outcomeStyle(task core.TaskResult) Style {
	switch {
	case task.Done():
		return Green
	case task.Outcome == core.OutcomeFailed:
		return Red
	}
	return Yellow
}

// SummarizeWork says what came of each task, and what to do next.
func SummarizeWork(out Output, work *core.WorkResult, flags WorkFlags) {
	tasks, earlier := news(work)
	if len(work.Tasks) == 0 {
		fmt.Fprintln(out, noTasks)
		return
	}
	style, verdict := verdictOf(&core.Result{Status: work.Status, Limit: work.Limit})
	if work.Status == core.StatusCompleted && !work.Done() {
		style, verdict = Yellow, "Done, but not all has landed."
	}
	landed := 0
	for _, task := range tasks {
		if task.Outcome == core.OutcomeLanded {
			landed++
		}
	}
	where := fmt.Sprintf("%d of %s landed on %s.", landed, count(len(tasks), "task"), work.Into)
	if len(tasks) == 0 {
		where = "There was nothing left to do."
	} else if flags.PR {
		where = fmt.Sprintf("%d of %s proposed for %s.", landed, count(len(tasks), "task"), work.Into)
	}
	facts := slices.Concat(earlier, []string{roughly(work.EndedAt.Sub(work.StartedAt))}, spending(work.Usage()))
	fmt.Fprint(out, out.headline(style, verdict, where, facts))
	listTasks(out, tasks, func(task core.TaskResult) string { return string(task.Outcome) })
	if len(tasks) > 0 {
		for _, step := range stepsAfterWork(work, tasks, landed > 0, flags) {
			fmt.Fprintf(out, "  %s  %s\n", out.Paint(Dim, "next"), printable.String(step))
		}
	}
}

// PlanWork shows the result of a dry run.
func PlanWork(out Output, work *core.WorkResult) {
	tasks, earlier := news(work)
	facts := append([]string{fmt.Sprintf("%d at a time", work.Jobs)}, earlier...)
	fmt.Fprintf(out, "Dry run: %s for %s. %s\n", count(len(tasks), "open task"), printable.String(work.Into), out.aside(facts))
	listTasks(out, tasks, func(task core.TaskResult) string {
		return strings.Replace(string(task.Outcome), string(core.OutcomeNotStarted), "open", 1)
	})
}

// AnnounceDetached says how to follow a work that goes on in the background.
func AnnounceDetached(out Output, work core.WorkResult, pid int) {
	fmt.Fprintf(out, "Work %s goes on in the background.\n", work.WorkID)
	out.fact("log", work.LogFilePath)
	out.fact("watch", "sandcastle ps")
	out.fact("result", "sandcastle report")
	out.fact("stop", fmt.Sprintf("sandcastle stop %s   # or kill %d; all work is kept", work.WorkID, pid))
}

// WorkStanding says that a work is running, or has died.
func WorkStanding(out Output, work *core.WorkResult) {
	id := printable.String(work.WorkID)
	switch work.Status {
	case core.StatusRunning:
		fmt.Fprintf(out, "Work %s is running: `sandcastle report` says how far it is, and `sandcastle stop %[1]s` ends it.\n", id)
	case core.StatusInterrupted:
		fmt.Fprintf(out, "Work %s has died: run `sandcastle work` again to finish it.\n", id)
	}
}

// news leaves out the tasks that were done before, and counts them.
func news(work *core.WorkResult) (tasks []core.TaskResult, earlier []string) {
	tasks = slices.DeleteFunc(slices.Clone(work.Tasks), func(t core.TaskResult) bool {
		return t.Done() && t.Earlier && t.Reason == "" && t.PullRequestURL == ""
	})
	for i := range tasks {
		tasks[i].Reason = ownReason(tasks[i], work)
	}
	if n := len(work.Tasks) - len(tasks); n > 0 {
		earlier = []string{fmt.Sprintf("%d done earlier", n)}
	}
	return tasks, earlier
}

const cutOff = "it was cut off when the work ended"

// ownReason leaves out the work's error, which a hundred tasks would otherwise repeat.
func ownReason(task core.TaskResult, work *core.WorkResult) string {
	switch {
	case task.Reason == "" || task.Reason != work.Error:
		return task.Reason
	case task.Outcome == core.OutcomeNotStarted:
		return ""
	}
	return cutOff
}

func listTasks(out Output, tasks []core.TaskResult, label func(core.TaskResult) string) {
	labelWidth, idWidth := 0, 0
	for _, task := range tasks {
		labelWidth, idWidth = max(labelWidth, len(label(task))), max(idWidth, min(len([]rune(task.ID)), maxColumn))
	}
	indent := strings.Repeat(" ", labelWidth+idWidth+6)
	for _, task := range tasks {
		fmt.Fprintf(out, "  %s  %-*s  %s\n", out.Paint(outcomeStyle(task), fmt.Sprintf("%-*s", labelWidth, label(task))), idWidth, printable.Line(task.ID, 255), printable.Line(task.Title, maxTitle))
		lines := strings.FieldsFunc(task.Reason, func(r rune) bool { return r == '\n' })
		if len(lines) > maxReasonLines {
			lines = append(lines[:maxReasonLines], "…")
		}
		if task.PullRequestURL != "" {
			lines = append(lines, task.PullRequestURL)
		}
		if !task.Done() && task.Tip != "" && task.Commit == "" {
			lines = append(lines, "its commits are on "+task.Branch)
		}
		if task.Leftovers {
			lines = append(lines, "uncommitted changes are in "+task.PreservedWorktreePath)
		}
		if at := slices.IndexFunc(task.Hosts, func(h event.Host) bool { return h.Refused }); at >= 0 && !task.Done() {
			lines = append(lines, "it was refused "+task.Hosts[at].Address+"; allow that with "+task.Hosts[at].AllowWith)
		}
		for _, warning := range task.Warnings {
			lines = append(lines, "warning: "+warning)
		}
		for _, line := range lines {
			fmt.Fprintln(out, indent+out.Paint(Dim, printable.Line(line, 500)))
		}
	}
}

func stepsAfterWork(work *core.WorkResult, tasks []core.TaskResult, landed bool, flags WorkFlags) []string {
	steps := []string{"sandcastle report   # what each task changed, the risky ones first"}
	if landed && !flags.PR && work.Into == core.DefaultWorkBranch {
		steps = append(steps, "git merge "+work.Into+"   # take what has landed")
	}
	for _, task := range tasks {
		if task.Outcome == core.OutcomeHeld {
			flags.Merge.Into = work.Into
			steps = append(steps, mergeStep(&core.Result{Branch: task.Branch, Merge: core.MergeHeld, NeedsGitMerge: task.NeedsGitMerge}, flags.Merge))
		}
	}
	if work.Status != core.StatusCompleted {
		return append(steps, "the same command again   # it goes on where this one stopped")
	}
	// A question comes first, since nothing else will move that task.
	first := func(wanted ...core.Outcome) string {
		if at := slices.IndexFunc(tasks, func(t core.TaskResult) bool { return slices.Contains(wanted, t.Outcome) && t.Commit == "" }); at >= 0 {
			return tasks[at].ID
		}
		return ""
	}
	if id := cmp.Or(first(core.OutcomeBlocked), first(core.OutcomeCheckFailed, core.OutcomeConflict, core.OutcomeRejected, core.OutcomeFailed)); id != "" {
		steps = append(steps, retryStep(id)+"   # with your answer or advice")
	}
	return steps
}
