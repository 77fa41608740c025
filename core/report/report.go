// Package report tells what came of the work on a backlog, in the order in which a person
// should read it.
package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/core/diff"
	"github.com/sandcastle-go/sandcastle/core/internal/change"
	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/worklog"
	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/watchdog"
)

// The diffs of a report stay within what a browser shows with ease.
const (
	maxTaskDiffBytes   = 1 << 20
	maxReportDiffBytes = 16 << 20
)

// Options choose a report.
type Options struct {
	// Dir is a folder of the repository; the current one by default.
	Dir string
	// WorkID is the start of the id of the one work to cover. Without it, the report covers the
	// night: the latest work, and those into the same branch that ended less than 12 hours
	// before that began, or that died just before these.
	WorkID string
	// Diffs asks for each file's hunks.
	Diffs bool
}

// Report is the [core.WorkResult] of one work or several, with what a person needs to judge
// it. As JSON it is what `sandcastle report --json` prints.
type Report struct {
	core.WorkResult
	// Works are the oldest first. WorkID is that of the last.
	Works []Work `json:"works"`
	// PreviousWorkID is that of the latest work before that which is not covered, if there is one.
	PreviousWorkID string `json:"previousWorkId,omitempty"`
	// Tasks are in the order in which to read them: the risky ones, those that need a person,
	// and then the rest.
	Tasks []Task `json:"tasks"`
}

// Task is one task of a [Report]. Its runs, usage, hosts and warnings are those of
// all its Attempts, and its worker and times those of the last.
type Task struct {
	core.TaskResult
	// Attempts are the oldest first.
	Attempts []Attempt `json:"attempts,omitempty"`
	// Risks are the gravest first.
	Risks []diff.Risk `json:"risks,omitempty"`
	// Change is the diff from Base to Tip. It is nil if there is none, or with a warning
	// if git no longer has those commits.
	Change *diff.Change `json:"change,omitempty"`
	// Spans are the phases of its runs, by their start. They come from the runs' logs, and
	// go when those do.
	Spans []Span `json:"spans,omitempty"`
}

var (
	riskOrder    = []diff.RiskKind{diff.RiskTestsDeleted, diff.RiskTestsSkipped, diff.RiskCIChanged, diff.RiskConflictResolved, diff.RiskLockFileChanged, diff.RiskLeftovers}
	readingOrder = []core.Outcome{core.OutcomeBlocked, core.OutcomeHeld, core.OutcomeConflict, core.OutcomeCheckFailed, core.OutcomeRejected, core.OutcomeFailed, core.OutcomeRunning, core.OutcomeNotStarted, core.OutcomeLanded, core.OutcomeNoChange}
)

// Read describes a [core.Work] that has ended, has died or is still going on. It changes
// nothing. Without such a work, the error wraps [core.ErrNoWork].
func Read(ctx context.Context, options Options) (*Report, error) {
	ctx = watchdog.With(ctx, watchdog.Limit{After: time.Minute, Cause: errors.New("git hung for a minute")})
	repo, err := git.Discover(ctx, cmp.Or(options.Dir, "."))
	if err != nil {
		return nil, err
	}
	report, err := chooseWorks(ctx, repo, options.WorkID)
	if err != nil {
		return nil, err
	}
	changed := 0
	for _, task := range report.Tasks {
		if task.Tip != "" || isCutOff(task.TaskResult) {
			changed++
		}
	}
	diffs := change.Options{Diffs: options.Diffs, MaxDiffBytes: min(maxTaskDiffBytes, maxReportDiffBytes/max(changed, 1))}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range report.Tasks {
		group.Go(func() error { return report.Tasks[i].examine(ctx, repo, report.Into, diffs) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	slices.SortStableFunc(report.Tasks, func(a, b Task) int { return slices.Compare(a.urgency(), b.urgency()) })
	return report, nil
}

func chooseWorks(ctx context.Context, repo *git.Repo, id string) (*Report, error) {
	work, err := core.LoadWork(ctx, repo.Dir, id)
	if err != nil {
		return nil, err
	}
	records, err := worklog.List(repo)
	if err != nil {
		return nil, err
	}
	var before []worklog.Record
	if at := slices.IndexFunc(records, func(r worklog.Record) bool { return r.ID == work.WorkID }); at >= 0 {
		before = records[at+1:]
	}
	works, previous := []*core.WorkResult{work}, ""
	if id == "" {
		works, previous = nightOf(ctx, repo.Dir, work, before)
	} else if len(before) > 0 {
		previous = before[0].ID
	}
	report := joinWorks(works)
	report.PreviousWorkID = previous
	return report, nil
}

// findChange asks git for what a task's record lacks because it has not come to its end.
func (t *Task) findChange(ctx context.Context, repo *git.Repo, into string) {
	// A commit that cannot be found leaves the task without a change, as it was.
	if t.Commit != "" {
		t.Base, _ = repo.Resolve(ctx, t.Commit+"^")
		t.Tip = t.Commit
	} else if tip, _ := repo.Resolve(ctx, git.BranchRef(t.Branch)); tip != "" {
		if base, _ := repo.ForkPoint(ctx, git.BranchRef(into), tip); base != "" && base != tip {
			t.Base, t.Tip = base, tip
		}
	}
}

func (t *Task) examine(ctx context.Context, repo *git.Repo, into string, diffs change.Options) (err error) {
	if t.Tip == "" && isCutOff(t.TaskResult) {
		t.findChange(ctx, repo, into)
	}
	if t.Base != "" && t.Tip != "" {
		if t.Change, t.Risks, err = change.Read(ctx, repo, t.Base, t.Tip, diffs); git.Declined(err) {
			t.Warnings = append(t.Warnings, fmt.Sprintf("its change could not be read, so its size and risks are unknown: %v", err))
		} else if err != nil {
			return err
		}
	}
	if t.Resolved {
		t.Risks = append(t.Risks, diff.Risk{Kind: diff.RiskConflictResolved})
	}
	if t.Leftovers && files.Exists(t.PreservedWorktreePath) {
		t.Risks = append(t.Risks, diff.Risk{Kind: diff.RiskLeftovers, Details: []string{t.PreservedWorktreePath}})
	}
	slices.SortFunc(t.Risks, func(a, b diff.Risk) int {
		return cmp.Compare(slices.Index(riskOrder, a.Kind), slices.Index(riskOrder, b.Kind))
	})
	t.retrace(repo)
	return context.Cause(ctx)
}

// urgency sorts lowest first. A risk that has landed comes before one that was stopped.
func (t Task) urgency() []int {
	switch {
	case len(t.Risks) == 0:
		return []int{2, slices.Index(readingOrder, t.Outcome)}
	case t.Commit == "":
		return []int{1, slices.Index(riskOrder, t.Risks[0].Kind)}
	}
	return []int{0, slices.Index(riskOrder, t.Risks[0].Kind)}
}
