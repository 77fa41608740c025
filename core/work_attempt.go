package core

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sandcastle-go/sandcastle/core/internal/allowance"
	"github.com/sandcastle-go/sandcastle/core/internal/attempt"
	"github.com/sandcastle-go/sandcastle/core/internal/destination"
	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/internal/pluginhost"
)

// maxLosses is how often a task goes on at once after its sandbox or a plugin has died.
const maxLosses = 2

// try has the agent do the task and takes that through the gate, and remembers how it went.
func (t *assignment) try(ctx context.Context) error {
	work, memory := t.work, &t.attempt.Memory
	if text := attempt.Digest(t.Title, t.Body); text != memory.Text || work.Retry == t.ID {
		memory.Text, memory.Finished, memory.Approved, memory.Refusals = text, "", "", 0
	}
	if note := strings.TrimSpace(work.Note); note != "" && !slices.Contains(memory.Notes, note) {
		memory.Notes = append(memory.Notes, note)
	}
	memory.Waits = false
	if err := t.attempt.Save(); err != nil {
		return err
	}
	target, err := work.destination.Aim(work.usingGit(ctx), t.parcel())
	if errors.Is(err, destination.ErrConflict) {
		t.result.Outcome, t.result.Reason = OutcomeConflict, err.Error()
		return nil
	} else if err != nil {
		return err
	}
	allowed := allowance.New(allowance.Limits{MaxCost: work.TaskMaxCost, MaxTokens: work.TaskMaxTokens, Timeout: work.TaskTimeout}, work.allowance)
	for losses := 0; ; losses++ {
		err = (&taskRun{assignment: t, target: target, allowed: allowed}).run(ctx)
		if !wasLost(err) || losses == maxLosses || work.stopped(ctx) != nil {
			return t.remember(ctx, target, err)
		}
		t.warn(fmt.Errorf("it went on after a failure: %w", err))
	}
}

func wasLost(err error) bool { return pluginhost.Lost(err) || errors.As(err, new(*SandboxError)) }

// remember notes the end of an attempt for the next one, and returns its error for people.
func (t *assignment) remember(ctx context.Context, target string, err error) error {
	work, memory, result := t.work, &t.attempt.Memory, &t.result
	if result.Resolved = memory.Resolved; result.Commit != "" { // Then err is from cleaning up.
		t.warn(err)
		result.Outcome, result.Reason = OutcomeLanded, ""
		return nil
	}
	cutOff, local := t.cutOff(ctx, err), work.usingGit(context.WithoutCancel(ctx))
	var changeErr error
	// Or a fault that fails each task at once would leave a checkout for each.
	if result.Base, result.Tip, changeErr = t.change(local, target); result.Tip == "" && !result.Leftovers && !wasLost(err) {
		t.warn(t.dropBranch(local))
	}
	t.warn(errors.Join(changeErr, work.destination.Forget(local, t.parcel())))

	if limited, ok := errors.AsType[*LimitError](err); ok && !cutOff {
		err = fmt.Errorf("stopped by --task-%s %s: %s", limited.Name, limited.Setting, limited.Reason)
	}
	if err != nil {
		result.Outcome, result.Reason = OutcomeFailed, err.Error()
	}
	if !cutOff && (!result.Done() || t.unconfirmed) {
		memory.Last = attempt.Ending{Outcome: string(result.Outcome), Reason: result.Reason, NeedsGitMerge: result.NeedsGitMerge, Tip: result.Tip, At: time.Now()}
		if result.Outcome == OutcomeCheckFailed && result.Check != nil {
			memory.Last.Output = result.Check.Output
		}
		if isVerdict(result.Outcome) && result.Outcome != OutcomeHeld {
			memory.Finished, memory.Refusals = "", memory.Refusals+1
		}
		memory.Waits = t.unconfirmed || result.Outcome == OutcomeBlocked || isVerdict(result.Outcome) && memory.Refusals >= maxRefusals
		if result.Outcome != OutcomeBlocked { // The session may be what has failed.
			memory.Session = ""
		}
	}
	t.warn(t.attempt.Save())
	return err
}

// change returns the ends of what the task's branch would bring to target, if anything.
func (t *assignment) change(ctx context.Context, target string) (base, tip string, err error) {
	if tip, err = t.tip(ctx); err != nil || tip == "" {
		return "", "", err
	}
	if base, err = t.repo.ForkPoint(t.work.usingGit(ctx), git.BranchRef(target), tip); err != nil || base == tip {
		return "", "", err
	}
	if base == "" {
		return "", "", fmt.Errorf("%s has no commit in common with %s: delete it, or choose another --into", t.Branch, target)
	}
	return base, tip, nil
}
