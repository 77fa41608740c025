package core

import (
	"cmp"
	"context"

	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/core/internal/mergequeue"
	"github.com/sandcastle-go/sandcastle/internal/watchdog"
)

const (
	// maxResolutions bounds how often a target that keeps moving is merged anew by the agent.
	maxResolutions   = 5
	defaultCheckJobs = 8
	maxCheckJobs     = 64
)

// delivery takes a worktree's commits through the check and into the target, and
// back to the agent for as long as the request lets it mend them.
type delivery struct {
	worktree *heldWorktree
	request  *request
	log      *runLog
	// setUp is the request that describes the sandbox, for the check to have its like.
	setUp *request
	// again has the agent do more in the worktree.
	again func(context.Context, turn) error
	// verdict is the last check's, which may yet turn out not to count.
	verdict *event.Check
}

// turn is something that an agent does in a sandbox.
type turn func(*agent, context.Context) error

func (d *delivery) run(ctx context.Context) error {
	tree, r := d.worktree.tree, d.request
	for retries, resolutions := 0, 0; ; {
		err := d.attempt(ctx)
		switch outcome := tree.Report().Outcome; {
		case err != nil:
			return err
		case outcome.Status == mergequeue.CheckFailed && retries < r.CheckRetries:
			retries++
			err = d.mend(ctx, outcome.Failed, retries)
		case outcome.Status == mergequeue.Nothing && retries > 0:
			tree.Dropped()
			return nil
		case outcome.Status == mergequeue.Conflict && r.Resolve && resolutions < maxResolutions:
			resolutions++
			var resolved bool
			if resolved, err = d.resolve(ctx, outcome); !resolved {
				return err
			}
			d.log.result.Resolved = true
		default:
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func (d *delivery) attempt(ctx context.Context) error {
	tree, r, log := d.worktree.tree, d.request, d.log
	gate := mergequeue.Gate{
		Jobs:   cmp.Or(r.CheckJobs, defaultCheckJobs),
		Stands: d.announceVerdict,
		Overtaken: func() {
			log.notice("that check does not count: " + r.plan.Target() + " will not be what it was made on")
		},
	}
	if r.Check != "" {
		gate.Check = d.check
	}
	if l := r.landing; l != nil {
		if l.wanted != nil && !l.wanted(d.soFar()) {
			tree.Stay()
			return nil
		}
		gate.Message = func() string { return l.message(d.soFar()).text(log.redact) }
	}
	err := d.worktree.land(ctx, r, log, gate)
	// These come before the check, so a verdict could only be on an earlier commit.
	if status := tree.Report().Outcome.Status; err != nil || status == mergequeue.Conflict || status == mergequeue.Held {
		log.result.Check = nil
	}
	return err
}

// soFar is the result as it stands before the run's end.
func (d *delivery) soFar() *Result {
	result := *d.log.result
	result.Stdout, _ = d.log.words.Text()
	result.Commits = commitsOf(d.worktree.tree.Report().Commits)
	return &result
}

// land takes the commits through the gate, and into the target if they are to go there.
func (w *heldWorktree) land(ctx context.Context, r *request, log *runLog, gate mergequeue.Gate) error {
	if w.tree.Lands() {
		log.phase(event.PhaseMerge, "")
		w.holdSecrets(r, log)
	}
	gate.Waiting = func() {
		log.phase(event.PhaseMerge, "waiting for another merge into "+r.plan.Target()+", and for its check if it has one")
	}
	err := w.tree.Land(r.merging(ctx), gate)
	if w.tree.Lands() {
		log.result.MergeCommit = w.tree.Report().Outcome.Commit
	}
	return err
}

func (r *request) merging(ctx context.Context) context.Context {
	return watchdog.With(ctx, timeout("the merge", "merge-timeout", r.MergeTimeout))
}
