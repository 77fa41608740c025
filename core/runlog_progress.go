package core

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/mergequeue"
	"github.com/sandcastle-go/sandcastle/core/internal/store"
	"github.com/sandcastle-go/sandcastle/core/internal/worktree"
)

const progressVersion = 1

// progress is what a later process must know of a run, and cannot read in its events.
type progress struct {
	Version int `json:"version"`
	// Start is where the target stood at first.
	Start string `json:"start,omitempty"`
	// NewBranch is set if the run's named branch was made for it, from Base.
	NewBranch bool   `json:"newBranch,omitempty"`
	Base      string `json:"base,omitempty"`
	// Secrets counts those that the agent's session must be cleared of.
	Secrets int `json:"secrets,omitempty"`

	// Iterations are those that the agent has come to the end of, and Finished is set if
	// there are to be no more.
	Iterations       int             `json:"iterations,omitempty"`
	Finished         bool            `json:"finished,omitempty"`
	CompletionSignal string          `json:"completionSignal,omitempty"`
	Output           json.RawMessage `json:"output,omitempty"`
	// Session is the last that the host's store has as this run left it.
	Session string `json:"session,omitempty"`
}

func (p progress) encode() []byte {
	p.Version = progressVersion
	encoded, _ := json.Marshal(p) // Output has been parsed.
	return encoded
}

func (p *progress) decode(encoded []byte) error {
	err := json.Unmarshal(encoded, p)
	if p.Version > progressVersion {
		return fmt.Errorf("it has version %d, and this Sandcastle reads up to %d: upgrade Sandcastle", p.Version, progressVersion)
	}
	return err
}

// advance changes the run's progress. If that cannot be stored, the run ends.
func (l *runLog) advance(change func(*progress)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	before := l.progress.encode()
	change(&l.progress)
	if after := l.progress.encode(); !slices.Equal(before, after) {
		if err := l.db.SaveProgress(l.result.RunID, after); err != nil {
			l.breaks(fmt.Errorf("recording the run's progress: %w", err))
		}
	}
}

// iterated records that the agent has come to the end of an iteration.
func (a *agent) iterated() {
	result := a.log.result
	a.log.advance(func(p *progress) {
		p.Iterations, p.CompletionSignal, p.Output = len(result.Iterations), result.CompletionSignal, result.Output
		p.Finished = p.CompletionSignal != "" || p.Iterations >= a.request.MaxIterations
	})
}

// opened records whether the worktree's branch is the run's own.
func (l *runLog) opened(tree *worktree.Worktree) {
	if base, made := tree.Base(); made && !tree.Merges() {
		l.advance(func(p *progress) { p.NewBranch, p.Base = true, base })
	}
}

// stand keeps what a list of runs shows up to date.
func (l *runLog) stand(e event.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	at := &l.standing
	switch l.events++; e.Kind {
	case event.KindSession:
		l.sessionID = e.Text
		return
	case event.KindPhase:
		if e.Phase == event.PhasePrompt {
			l.sessionID = ""
		}
		if at.Phase == string(e.Phase) && at.Iteration >= e.Iteration {
			return
		}
		at.Phase, at.Iteration = string(e.Phase), max(at.Iteration, e.Iteration)
	case event.KindUsage:
		at.Usage = at.Usage.Plus(*e.Usage)
	case event.KindCommits:
		at.Commits += len(e.Commits)
	default:
		return
	}
	_ = l.db.SaveStanding(l.result.RunID, *at) // It is only for show, and the end writes it again.
}

// recall has a log go on from what its run did in an earlier process.
func (l *runLog) recall(run *recordedRun, past *runPast) {
	l.earlier, l.progress, l.standing = run, run.progress, run.Standing
	l.earlierCommits = past.commits
	for _, commit := range past.commits {
		l.announced[commit] = true
	}
	l.result.Iterations, l.result.CompletionSignal, l.result.Output = past.iterations, run.progress.CompletionSignal, run.progress.Output
}

// withEarlier adds to a report those of the earlier commits that its branch still has.
// If the worktree had gone by the time of the crash, the report is empty.
func (l *runLog) withEarlier(ctx context.Context, report worktree.Report) (worktree.Report, error) {
	run := l.earlier
	var tip string
	for _, branch := range []string{report.Branch, run.Source, run.Target} {
		var err error
		if branch == "" {
			continue
		} else if tip, err = resolveBranch(ctx, l.repo, branch); err != nil {
			return report, err
		} else if tip != "" {
			report.Branch = branch
			break
		}
	}
	earlier := except(l.earlierCommits, report.Commits)
	dropped, err := l.repo.Lacks(ctx, tip, earlier)
	if err != nil {
		return report, err
	}
	report.Commits = slices.Concat(except(earlier, dropped), report.Commits)
	if run.result != nil {
		report.Saved = slices.Concat(except(run.result.SavedRefs, report.Saved), report.Saved)
	}
	if len(report.Commits) == 0 || Strategy(run.Strategy) == StrategyBranch || cmp.Or(report.Outcome.Status, mergequeue.Nothing) != mergequeue.Nothing {
		return report, nil
	}
	target, err := resolveBranch(ctx, l.repo, run.Target)
	if err != nil {
		return report, err
	}
	unmerged, err := l.repo.Lacks(ctx, target, report.Commits)
	if err == nil && len(unmerged) == 0 {
		report.Branch, report.Outcome.Status = run.Target, mergequeue.Merged
	}
	return report, err
}

// resolveBranch takes what a result has as its branch, which may be HEAD or a saved ref.
func resolveBranch(ctx context.Context, repo *git.Repo, branch string) (string, error) {
	if branch != "HEAD" && !isSavedRef(branch) {
		branch = git.BranchRef(branch)
	}
	return repo.Resolve(ctx, branch)
}

func except(all, some []string) []string {
	drop := map[string]bool{}
	for _, item := range some {
		drop[item] = true
	}
	return slices.DeleteFunc(slices.Clone(all), func(item string) bool { return drop[item] })
}

// enrol writes the record of a run that begins, or goes on.
func (l *runLog) enrol(w *heldWorktree, r *request, start *event.Start) (err error) {
	run := store.Run{
		ID: r.id, Name: r.Name, WorktreeID: w.tree.ID(), Kind: string(cmp.Or(r.kind, runKinds[r.purpose])), Agent: start.Agent, Sandbox: start.Sandbox,
		Strategy: start.Strategy, Source: start.SourceBranch, Target: start.TargetBranch,
	}
	var options []byte
	l.agentName = start.Agent
	if r.resumable {
		if options, err = r.encodeOptions(); err != nil {
			return err
		}
	}
	if r.resumes == nil {
		l.progress.Start = r.plan.Start()
		return l.db.StartRun(run, l.progress.encode(), options)
	}
	l.recall(r.resumes.run, r.resumes.past)
	run.EndedAt = r.resumes.run.EndedAt
	return l.db.RestartRun(run, l.progress.encode(), options)
}
