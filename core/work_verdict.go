package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/internal/brief"
	"github.com/sandcastle-go/sandcastle/core/internal/hostlist"
)

// errSettled ends a run whose task has its outcome.
var errSettled = errors.New("the task goes no further")

func (t *taskRun) settle(outcome Outcome, reason string) error {
	t.result.Outcome, t.result.Reason = outcome, reason
	return errSettled
}

// judge decides, after each of the agent's turns, whether its commits go on to the gate.
func (t *taskRun) judge(ctx context.Context, err error) error {
	tree, result, memory := t.worktree.tree, t.log.result, &t.attempt.Memory
	words, _ := t.log.words.Text()
	question, asked := brief.Question(words, t.log.redact(t.request.job.asked))
	if asked && (err == nil || errors.As(err, new(*AgentError)) && t.work.stopped(ctx) == nil) {
		return t.settle(OutcomeBlocked, question)
	}
	if err != nil {
		return err
	}
	base, tip, err := t.change(ctx, t.target)
	report := tree.Report()
	switch {
	case err != nil:
		return err
	case result.Status == StatusExhausted:
		return t.settle(OutcomeFailed, fmt.Sprintf("the agent had not finished after %d iterations", len(result.Iterations)))
	case report.Branch != t.Branch:
		return t.settle(OutcomeFailed, fmt.Sprintf("%s was moved while the agent worked, so its commits are on %s", t.Branch, report.Branch))
	case tip != "":
	case result.Check != nil:
		return nil // The agent has dropped what failed the check, which the gate reports.
	case tree.Unfinished():
		return t.settle(OutcomeFailed, "the agent left changes in its worktree, but committed none")
	case len(report.Saved) > 0:
		return t.settle(OutcomeFailed, "the agent left work on no branch: "+strings.Join(report.Saved, ", "))
	case result.CompletionSignal == "" || result.CompletionSignal == brief.QuestionEnd:
		t.unconfirmed = true
		return t.settle(OutcomeNoChange, "the agent committed nothing, but did not say that it was done, so the task stays open")
	default:
		return t.settle(OutcomeNoChange, "")
	}
	memory.Finished = tip
	if err := t.attempt.Save(); err != nil || !t.work.Review || memory.Approved == tip {
		return err
	}
	return t.review(ctx, base, tip)
}

var gateOutcomes = map[MergeStatus]Outcome{
	MergeMerged: OutcomeNoChange, MergeNothing: OutcomeNoChange, MergeCheckFailed: OutcomeCheckFailed,
	MergeConflict: OutcomeConflict, MergeHeld: OutcomeHeld, MergeBlocked: OutcomeFailed,
}

// take reads the run's result. That the task has landed goes by its merge commit alone.
func (t *taskRun) take(run *Result) {
	result := &t.result
	result.Commit, result.Check, result.PreservedWorktreePath = run.MergeCommit, run.Check, run.PreservedWorktreePath
	result.Leftovers = run.PreservedWorktreePath != "" && t.worktree.tree.Unfinished()
	t.attempt.Resolved = t.attempt.Resolved || run.Resolved
	t.absorb(run)
	if result.Outcome == OutcomeRunning && run.Error == "" {
		result.Outcome, result.Reason, result.NeedsGitMerge = cmp.Or(gateOutcomes[run.Merge], OutcomeFailed), run.MergeReason, run.NeedsGitMerge
	}
}

// absorb adds to the task's result what adds up over its runs and reviews.
func (t *assignment) absorb(run *Result) {
	for _, warning := range run.Warnings {
		if !t.work.ledger.hasWarned(warning) {
			t.warn(errors.New(warning))
		}
	}
	t.result.Hosts = hostlist.Sum(t.result.Hosts, run.Hosts)
}
