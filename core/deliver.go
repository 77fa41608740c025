package core

import (
	"context"

	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/core/internal/mergequeue"
	"github.com/sandcastle-go/sandcastle/internal/watchdog"
)

// maxResolutions bounds how often a target that keeps moving is merged anew by the agent.
const maxResolutions = 5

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
			err = d.mend(ctx, retries)
		case outcome.Status == mergequeue.Nothing && retries > 0:
			tree.Dropped()
			return nil
		case outcome.Status == mergequeue.Conflict && r.Resolve && resolutions < maxResolutions:
			resolutions++
			var resolved bool
			if resolved, err = d.resolve(ctx, outcome); !resolved {
				return err
			}
		default:
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func (d *delivery) attempt(ctx context.Context) error {
	var check mergequeue.Check
	if d.request.Check != "" {
		check = d.check
	}
	err := d.worktree.land(ctx, d.request, d.log, check)
	// These come before the check, so a verdict could only be on an earlier commit.
	if status := d.worktree.tree.Report().Outcome.Status; err != nil || status == mergequeue.Conflict || status == mergequeue.Held {
		d.log.result.Check = nil
	}
	return err
}

// land merges the commits if the strategy is to, and has them checked if check is not nil.
func (w *heldWorktree) land(ctx context.Context, r *request, log *runLog, check mergequeue.Check) error {
	if w.tree.Merges() {
		log.phase(event.PhaseMerge, "")
	}
	return w.tree.Land(r.merging(ctx), check, func() {
		log.phase(event.PhaseMerge, "waiting for another merge into "+r.plan.Target()+", and for its check if it has one")
	})
}

func (r *request) merging(ctx context.Context) context.Context {
	return watchdog.With(ctx, timeout("the merge", "merge-timeout", r.MergeTimeout))
}
