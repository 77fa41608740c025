package backlog

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/sandcastle-go/sandcastle/core"
)

const (
	// iterations is how often an agent is started on a task before that is given up.
	iterations = 5

	complete = "<promise>COMPLETE</promise>"
	blocked  = "<promise>BLOCKED</promise>"
)

// Work commits what a task needs, in a sandbox that is on the task's branch.
type Work func(context.Context, *core.Sandbox, core.Task) error

// Do has the work done, merges it through the check, and closes the task. A failure
// is kept for the end, and does not stop the other tasks.
func (b *Backlog) Do(ctx context.Context, task core.Task, work Work) {
	if err := b.do(ctx, task, work); err != nil {
		b.fail(task, err)
		say("warning: " + task.ID + ": " + err.Error())
		return
	}
	say("Done: " + task.ID)
}

func (b *Backlog) do(ctx context.Context, task core.Task, work Work) error {
	options := b.options
	options.Name, options.Branch = task.ID, task.Branch
	if options.BaseBranch == "" && checkedOut(ctx) != b.target {
		options.BaseBranch = "refs/heads/" + b.target
	}
	sandbox, err := core.CreateSandbox(ctx, options.ForSandbox())
	if err != nil {
		return err
	}
	workErr := work(ctx, sandbox, task)
	closed, err := sandbox.Close(ctx)
	if err := cmp.Or(workErr, err); err != nil {
		return err
	}

	merge := options.ForMerge(task.Branch)
	merge.Into = b.target
	result, err := core.Merge(ctx, merge)
	switch {
	case err != nil:
		return err
	case result.Merge == core.MergeNothing && closed.PreservedWorktreePath != "":
		return fmt.Errorf("the agent did not commit its work, which is in %s", closed.PreservedWorktreePath)
	case result.Unmerged():
		return fmt.Errorf("%s is not merged (%s): %s", result.Branch, result.Merge, result.MergeReason)
	}
	// An agent that mends a failed check may rewrite the commits, and does so on a copy of the branch.
	merged := task.Branch
	if n := len(result.Commits); n > 0 {
		merged = result.Commits[n-1].SHA
	}
	return core.CloseTask(ctx, task, core.CloseTaskOptions{Work: merged, Into: b.target})
}

// Implement is the Work of one agent.
func (b *Backlog) Implement(ctx context.Context, sandbox *core.Sandbox, task core.Task) error {
	options := b.about(task, "implement.md")
	options.MaxIterations, options.CompletionSignal = iterations, []string{complete, blocked}
	result, err := sandbox.Run(ctx, options)
	switch {
	case err != nil:
		return err
	case result.CompletionSignal != complete:
		return fmt.Errorf("the agent did not finish; see %s", result.LogFilePath)
	case len(result.SavedRefs) > 0 && len(result.Commits) == 0:
		return fmt.Errorf("the agent's work is not on its branch, but in %s", strings.Join(result.SavedRefs, ", "))
	}
	return nil
}

// about returns the options of a run in a task's sandbox.
func (b *Backlog) about(task core.Task, promptFile string) core.RunOptions {
	options := b.options
	options.PromptFile = promptFile
	options.Args = map[string]string{"INTO": b.target, "TASK": task.ID + ": " + task.Title + "\n\n" + task.Body}
	options.Check = "" // The merge checks it.
	return options
}
