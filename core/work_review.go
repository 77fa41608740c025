package core

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/internal/brief"
	"github.com/sandcastle-go/sandcastle/core/internal/environment"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
)

// reviewOptions lays what is set for reviews over the options of a task's run.
func (work *liveWork) reviewOptions(o RunOptions, prompt string, verdict *brief.Verdict) (RunOptions, error) {
	if c := work.config; c != nil {
		o.configured = new(*o.configured)
		for _, options := range []*RunOptions{&o, o.configured} {
			if err := c.apply(options, c.file.Profiles[reviewProfile]); err != nil {
				return o, refusal.Errorf("%s: %w", c.path("config.toml"), err)
			}
		}
	}
	o = o.withoutJob()
	o.Check, o.CheckRetries, o.Resolve, o.MaxIterations, o.CompletionSignal = "", 0, false, 1, nil
	o.Prompt, o.OutputTag, o.Output, o.OutputRetries = prompt, brief.ReviewTag, Into(verdict), 1
	return o, o.OverrideAgent(work.Reviewer)
}

// review has a second agent judge the change from base to tip. The host makes the diff, and
// the reviewer has a fresh worktree, so neither shows anything but what would land.
func (t *taskRun) review(ctx context.Context, base, tip string) error {
	diff, whole, err := t.repo.Excerpt(t.work.usingGit(ctx), base, tip, brief.MaxDiff)
	if err != nil {
		return err
	}
	o := t.work.runOptions()
	o.Env, o.shared, o.OnEvent = environment.Merge(t.request.Env), t.allowed, t.observe
	var verdict brief.Verdict
	if o, err = t.work.reviewOptions(o, t.brief.Review(base, diff, whole), &verdict); err != nil {
		return err
	}
	o.Name = runName("review of", t.ID)
	run, err := consult(ctx, asideRequest(toIterate, o, tip))
	if t.absorb(run); err != nil {
		return fmt.Errorf("the review: %w", err)
	}
	if !verdict.Approved {
		return t.settle(OutcomeRejected, cmp.Or(strings.TrimSpace(verdict.Feedback), "the reviewer gave no reason"))
	}
	t.attempt.Approved = tip
	return t.attempt.Save()
}

// consult is a run for the agent's answer alone. Its worktree is never begun, and so is
// thrown away whatever happens.
func consult(ctx context.Context, r *request) (*Result, error) {
	return inWorktree(ctx, r, func(ctx context.Context, w *heldWorktree, log *runLog) error {
		if err := w.openUnattended(ctx, log); err != nil {
			return err
		}
		return (&liveSandbox{worktree: w, request: r, withoutHostHooks: true}).once(ctx, log, func(a *agent, ctx context.Context) error {
			a.number, log.result.Iterations = 1, []Iteration{{}}
			log.journal.SetIteration(a.number)
			if err := a.moveIn(ctx); err != nil {
				return err
			}
			return a.ask(ctx, r.Prompt)
		})
	})
}
