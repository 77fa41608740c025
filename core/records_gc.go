package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sandcastle-go/sandcastle/core/internal/lock"
	"github.com/sandcastle-go/sandcastle/core/internal/store"
	"github.com/sandcastle-go/sandcastle/core/internal/worktree"
	"github.com/sandcastle-go/sandcastle/internal/pluginhost"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

const (
	defaultRecordAge = 30 * 24 * time.Hour
	// doubtTime is longer than an engine goes on making a sandbox for a host that has died.
	doubtTime = 15 * time.Minute
)

// GCOptions describe a [Records.GC].
type GCOptions struct {
	// DryRun only says what would be removed and kept.
	DryRun bool
	// OlderThan is how long ago a run must have ended for its record and logs to go; 30 days if nil.
	OlderThan *time.Duration
}

// GC removes what ended and dead runs have left: sandboxes, worktrees, temporary branches,
// and old records. It keeps all that has uncommitted edits, or commits that are on no other
// branch, and is safe beside running runs. It goes on after an error. The result is never nil.
func (rs *Records) GC(ctx context.Context, options GCOptions) (*Cleanup, error) {
	g := &collector{Records: rs, Cleanup: newCleanup(), dryRun: options.DryRun, emptied: map[string]bool{}, needed: map[string]bool{}}
	if g.age = *cmp.Or(options.OlderThan, new(defaultRecordAge)); g.age < 0 {
		return g.Cleanup, refusal.Errorf("an age cannot be negative")
	}
	turn, err := lock.Wait(ctx, rs.project.Repo.StatePath("gc.lock"))
	if err != nil {
		return g.Cleanup, err
	}
	defer turn.Release()
	var errs []error
	for _, step := range []func(context.Context) error{g.dead, g.worktrees, g.unsureSandboxes, g.branches, g.state} {
		errs = append(errs, step(ctx))
	}
	// After an error it is not known which records are still needed.
	if err := cmp.Or(context.Cause(ctx), errors.Join(errs...)); err != nil {
		return g.Cleanup, err
	}
	return g.Cleanup, errors.Join(g.records(ctx), g.works())
}

// collector is one GC. Each step leaves a state from which the next GC can go on.
type collector struct {
	*Records
	*Cleanup
	dryRun bool
	age    time.Duration
	// emptied are the worktrees that have been removed, and needed those of which something is kept.
	emptied, needed map[string]bool
}

func (g *collector) remove(left Leftover, how func() error) error {
	if !g.dryRun {
		if err := how(); err != nil {
			return fmt.Errorf("removing the %s %s: %w", left.Kind, left.Name, err)
		}
	}
	g.Removed = append(g.Removed, left)
	return nil
}

func (g *collector) leftBy(worktreeID string, kind LeftoverKind, name string) Leftover {
	left := Leftover{Kind: kind, Name: name}
	if run, _ := g.db.LastRunIn(worktreeID); run != nil { // It is only for show.
		left.RunID = run.ID
	}
	return left
}

// eachUnheld calls do for those of the worktrees' ids that no process holds.
func (g *collector) eachUnheld(ctx context.Context, ids []string, do func(context.Context, *worktree.Hold, string) error) error {
	var errs []error
	for _, id := range ids {
		if ctx.Err() != nil {
			break
		}
		hold, err := worktree.TakeHold(ctx, g.project, id, 0)
		if errors.Is(err, lock.ErrHeld) {
			g.needed[id] = true
			continue
		} else if err == nil {
			err = do(cleaningUp(ctx), hold, id)
			hold.Remove()
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// dead recovers the runs whose process has died, and lists what goes with that.
func (g *collector) dead(ctx context.Context) error {
	ids, err := g.db.InUse()
	if err != nil {
		return err
	}
	type remains struct {
		record    *store.Worktree
		sandboxes []store.Sandbox
	}
	before := map[string]remains{}
	turn, err := lock.Wait(ctx, recoveryLock(g.project.Repo))
	if err != nil {
		return err
	}
	err = g.eachUnheld(ctx, ids, func(_ context.Context, _ *worktree.Hold, id string) error {
		record, recordErr := g.db.Worktree(id)
		sandboxes, err := g.db.Sandboxes(id)
		before[id] = remains{record, sandboxes}
		return errors.Join(recordErr, err)
	})
	if turn.Release(); !g.dryRun {
		recovered, recoverErr := recoverDead(ctx, g.project, g.db)
		for _, result := range recovered {
			g.Warnings = append(g.Warnings, result.Warnings...)
		}
		err = errors.Join(err, recoverErr)
	}
	for _, id := range ids {
		was := before[id]
		if still, _ := g.db.Sandboxes(id); g.dryRun || len(still) == 0 {
			for _, sandbox := range was.sandboxes {
				g.Removed = append(g.Removed, g.leftBy(id, LeftoverSandbox, sandbox.ID))
			}
		}
		if was.record == nil || Strategy(was.record.Strategy) == StrategyHead {
			continue
		}
		left := g.leftBy(id, LeftoverWorktree, was.record.Dir)
		if now, _ := g.db.Worktree(id); now == nil || g.dryRun && now.State == store.Disposable {
			g.Removed = append(g.Removed, left)
		} else if g.dryRun && now.State == store.Working {
			g.keep(left, "its run has died: the work is saved first, and it goes only if nothing is uncommitted")
		}
	}
	return err
}

func (g *collector) worktrees(ctx context.Context) error {
	ids, err := g.db.Unheld()
	return errors.Join(err, g.eachUnheld(ctx, ids, g.worktree))
}

func (g *collector) worktree(ctx context.Context, hold *worktree.Hold, id string) error {
	tree, err := worktree.Unheld(hold, g.db, id)
	if err != nil || tree != nil && !tree.Preserved() {
		return err
	}
	sandboxes, err := g.db.Sandboxes(id)
	if err != nil {
		return err
	}
	if tree == nil {
		for _, sandbox := range sandboxes {
			err = errors.Join(err, g.remove(g.leftBy(id, LeftoverSandbox, sandbox.ID), func() error {
				if err := g.destroy(ctx, sandbox); err != nil {
					return err
				}
				return g.db.ForgetSandbox(sandbox.ID)
			}))
		}
		return err
	}
	left := g.leftBy(id, LeftoverWorktree, tree.Dir())
	if g.needed[id] = true; g.dryRun && (len(sandboxes) > 0 || tree.InPlace()) {
		g.keep(left, "its work is saved first, and it goes only if nothing is uncommitted")
		return nil
	}
	tree.WarnTo(g.warn)
	stockErr := g.recovery().takeStock(ctx, tree)
	if still, err := g.db.Sandboxes(id); err == nil && len(still) == 0 {
		for _, sandbox := range sandboxes {
			g.Removed = append(g.Removed, g.leftBy(id, LeftoverSandbox, sandbox.ID))
		}
	}
	holds, err := tree.Holds(ctx)
	if err := errors.Join(stockErr, err); err != nil {
		g.keep(left, "it could not be looked over")
		return fmt.Errorf("looking over %s: %w", tree.Dir(), err)
	}
	if holds != "" {
		g.keep(left, "it has "+holds)
		return nil
	}
	if tree.InPlace() {
		left.Kind, left.Name = LeftoverState, tree.StatePath()
	}
	g.needed[id], g.emptied[id] = false, true
	return g.remove(left, func() error { return tree.Remove(ctx) })
}

func (g *collector) destroy(ctx context.Context, sandbox store.Sandbox) error {
	provider, err := pluginhost.Open(ctx, pluginhost.Sandbox, sandbox.Provider, placeOf(g.project))
	if err != nil {
		return err
	}
	defer provider.Close()
	stateDir := g.project.Repo.StatePath("worktrees", sandbox.WorktreeID, "sandbox-"+sandbox.ID)
	return provider.Destroy(ctx, sandbox.Options, &pb.SandboxRef{Id: sandbox.ID, Handle: sandbox.Handle, StateDir: []byte(stateDir)})
}

// unsureSandboxes destroys once more those that were being made when their host died.
func (g *collector) unsureSandboxes(ctx context.Context) error {
	if g.dryRun {
		return nil
	}
	sandboxes, err := g.db.UnsureSandboxes()
	for _, sandbox := range sandboxes {
		if destroyErr := g.destroy(ctx, sandbox); destroyErr != nil {
			g.warn(fmt.Sprintf("%s may have a sandbox %s, which could not be removed: %v", sandbox.Provider, sandbox.ID, destroyErr))
		} else {
			err = errors.Join(err, g.db.EndDoubt(sandbox.ID, time.Now().Add(-doubtTime)))
		}
	}
	return err
}
