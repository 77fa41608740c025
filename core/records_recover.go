package core

import (
	"context"
	"errors"
	"fmt"

	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/core/internal/environment"
	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/lock"
	"github.com/sandcastle-go/sandcastle/core/internal/project"
	"github.com/sandcastle-go/sandcastle/core/internal/store"
	"github.com/sandcastle-go/sandcastle/core/internal/worktree"
	"github.com/sandcastle-go/sandcastle/internal/pluginhost"
	"github.com/sandcastle-go/sandcastle/internal/wire"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

var errDied = errors.New("the run's process died")

// Recover finishes for each run in dir's repository whose process has died: it
// removes the sandbox, puts the agent's commits on their branch, and preserves
// the worktree. It returns those runs' results, whose warnings say what became of
// the work. Outside a repository it does nothing. [Run] does this first by itself.
func Recover(ctx context.Context, dir string) ([]*Result, error) {
	p, err := findProject(ctx, dir)
	if errors.Is(err, git.ErrNoRepository) {
		return nil, nil
	} else if err != nil || !store.Exists(p.Repo.StatePath()) {
		return nil, err
	}
	db, err := store.Open(ctx, p.Repo.StatePath())
	if err != nil {
		return nil, err
	}
	defer db.Close()
	return recoverDead(ctx, p, db)
}

func recoveryLock(repo *git.Repo) string { return repo.StatePath("recover.lock") }

func recoverDead(ctx context.Context, p project.Project, db *store.Store) ([]*Result, error) {
	ids, err := db.InUse()
	if err != nil || len(ids) == 0 {
		return nil, err
	}
	// One process at a time, or a worktree that is being recovered would look alive.
	turn, err := lock.Wait(ctx, recoveryLock(p.Repo))
	if err != nil {
		return nil, err
	}
	defer turn.Release()

	dead := (&Records{project: p, db: db}).recovery()
	var results []*Result
	var errs []error
	for _, id := range ids {
		alive, err := worktree.TakeHold(ctx, p, id, 0)
		if errors.Is(err, lock.ErrHeld) {
			continue
		}
		if err == nil {
			var recovered []*Result
			recovered, err = dead.recover(context.WithoutCancel(ctx), alive, id)
			results = append(results, recovered...)
			alive.Remove()
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("recovering the work of a run that died (worktree %s): %w", id, err))
		}
	}
	return results, errors.Join(errs...)
}

// recovery finishes for runs whose process has died.
type recovery struct {
	*Records
	// request has the default options, since the dead run's are not known.
	request *request
}

func (rs *Records) recovery() *recovery { return &recovery{Records: rs, request: rs.defaultRequest()} }

func (d *recovery) recover(ctx context.Context, hold *worktree.Hold, worktreeID string) ([]*Result, error) {
	tree, err := worktree.Unheld(hold, d.db, worktreeID)
	if err != nil {
		return nil, err
	}
	runs, err := d.db.UnfinishedRuns(worktreeID)
	if err != nil {
		return nil, err
	}
	var report worktree.Report
	var warnings []string
	var salvageErr error
	if tree != nil {
		tree.WarnTo(func(text string) { warnings = append(warnings, text) })
		if !tree.Preserved() {
			salvageErr = d.salvage(ctx, tree)
		}
		report = tree.Report()
	}

	var results []*Result
	for _, run := range runs {
		result, err := d.conclude(ctx, run, report, warnings, salvageErr)
		if err != nil {
			return results, errors.Join(salvageErr, err)
		}
		results = append(results, result)
	}
	return results, salvageErr
}

// conclude records the end of a dead run, with all that it had done.
func (d *recovery) conclude(ctx context.Context, run *store.Run, report worktree.Report, warnings []string, salvageErr error) (*Result, error) {
	recorded, err := loadRun(d.db, run)
	if err != nil {
		return nil, err
	}
	repo := d.project.Repo
	past, pastErr := readPast(ctx, repo, run.ID)
	log, err := openLog(d.request, d.db, run.ID)
	if err != nil {
		return nil, err
	}
	log.recall(recorded, past)
	log.commits(report.Commits)
	report, err = log.withEarlier(cleaningUp(ctx), report)
	log.earlier, log.result.Status, log.result.Check = nil, StatusInterrupted, past.check
	resumable, _ := d.db.HasOptions(run.ID) // It only words the warning.
	for _, warning := range append([]string{describeRecovery(run.ID, report, resumable)}, warnings...) {
		log.warn(warning)
	}
	result, _ := log.end(ctx, report, errors.Join(errDied, salvageErr, pastErr, err)) // The result has the error.
	if stale, err := lock.Try(runLock(repo, run.ID)); err == nil {
		stale.Remove()
	}
	return result, nil
}

func (d *recovery) salvage(ctx context.Context, tree *worktree.Worktree) error {
	return tree.Salvage(d.request.collecting(ctx), func(loadErr error) error { return d.endSandboxes(ctx, tree, loadErr) })
}

func (d *recovery) takeStock(ctx context.Context, tree *worktree.Worktree) error {
	return tree.TakeStock(ctx, func(loadErr error) error { return d.endSandboxes(ctx, tree, loadErr) })
}

func (d *recovery) endSandboxes(ctx context.Context, tree *worktree.Worktree, loadErr error) error {
	checkout := d.project.Repo.Dir
	records, err := d.db.Sandboxes(tree.ID())
	errs := []error{err}
	for _, record := range records {
		provider, err := pluginhost.Open(ctx, pluginhost.Sandbox, record.Provider, pluginhost.Place{Checkout: checkout, Project: tree.ProjectDir()})
		if err != nil {
			errs = append(errs, err)
			continue
		}
		isolated := newIsolated(tree, &record, checkout)
		if loadErr == nil {
			err = isolated.syncOut(ctx, d.request, func(event.Event) {})
		} else {
			isolated.stranded = isolated.mirror.Filled()
		}
		if isolated.gone.Load() {
			tree.Warn(fmt.Sprintf("what the agent did in its last iteration is lost: %v", err))
			err = nil
		}
		if run, _ := d.db.LastRunIn(tree.ID()); run != nil && isolated.box != nil {
			if err := d.draftSession(ctx, run, isolated.box); err != nil {
				tree.Warn(fmt.Sprintf("the end of the agent's session was not captured: %v", err))
			}
		}
		if record.Handle == nil {
			errs = append(errs, d.db.DoubtSandbox(record))
		}
		errs = append(errs, err, endSandbox(ctx, provider, d.db, tree, record, isolated))
		provider.Close()
	}
	return errors.Join(errs...)
}

func describeRecovery(runID string, report worktree.Report, resumable bool) string {
	text := fmt.Sprintf("run %s was interrupted", runID)
	if n := len(report.Commits); n > 0 {
		text += fmt.Sprintf("; its commits (%d) are on %s", n, report.Branch)
	}
	if resumable {
		text += "; `sandcastle resume " + runID + "` goes on with it"
	}
	if report.Preserved != "" {
		text += "; its worktree is kept at " + report.Preserved
	}
	return text
}

// draftSession fetches a dead run's session from a sandbox that has outlived it.
func (d *recovery) draftSession(ctx context.Context, run *store.Run, box *pluginhost.Box) error {
	encoded, err := d.db.Options(run.ID)
	if err != nil || encoded == nil {
		return err
	}
	recorded, err := loadRun(d.db, run)
	if err != nil {
		return err
	}
	past, err := readPast(ctx, d.project.Repo, run.ID)
	if err != nil || len(past.iterations) <= recorded.progress.Iterations {
		return err
	}
	id := past.iterations[len(past.iterations)-1].SessionID
	if id == "" {
		return nil
	}
	options, err := d.decodeOptions(ctx, encoded, nil)
	if err != nil {
		return err
	}
	r := newRequest(toIterate, *options)
	defer r.close()
	r.id = run.ID
	if err := r.locate(ctx); err != nil {
		return err
	}
	if err := r.openAgent(ctx); err != nil || !r.agent.Description.GetAgent().GetSessions() {
		return err
	}
	secrets := distinct(r.secrets())
	if len(secrets) < recorded.progress.Secrets || len(r.Secrets) > 0 {
		return errors.New("it may have secrets that this process does not know, and so could not hide")
	}
	env := r.betweenTurns(environment.Merge(r.agent.options.Env, r.Env))
	situation := &pb.Situation{Workspace: box.GetWorkspace(), Home: box.GetHome()}
	return r.saveDraft(d.request.collecting(ctx), situation, id, secrets, func(ctx context.Context, start *pb.ExecStart, stdio wire.Stdio) (*pb.ExecExit, error) {
		start.Env = append(wire.Bytes(env.List()), start.GetEnv()...)
		return box.Exec(ctx, start, stdio)
	})
}
