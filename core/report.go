package core

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/sandcastle-go/sandcastle/core/internal/change"
	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/internal/files"
)

// The diffs of a report stay within what a browser shows with ease.
const (
	maxTaskDiffBytes   = 1 << 20
	maxReportDiffBytes = 16 << 20
)

// ReportOptions choose a report.
type ReportOptions struct {
	// Dir is a folder of the repository; the current one by default.
	Dir string
	// WorkID is the start of the id of the one work to cover. Without it, the report covers the
	// night: the latest work, and those into the same branch that ended less than 12 hours
	// before that began, or that died just before these.
	WorkID string
	// Diffs asks for each file's hunks.
	Diffs bool
}

// WorkReport is the [WorkResult] of one work or several, with what a person needs to judge
// it. As JSON it is what `sandcastle report --json` prints.
type WorkReport struct {
	WorkResult
	// Works are the oldest first. WorkID is that of the last.
	Works []CoveredWork `json:"works"`
	// PreviousWorkID is that of the latest work before that which is not covered, if there is one.
	PreviousWorkID string `json:"previousWorkId,omitempty"`
	// Tasks are in the order in which to read them: the risky ones, those that need a person,
	// and then the rest.
	Tasks []TaskReport `json:"tasks"`
}

// TaskReport is one task of a [WorkReport]. Its runs, usage, hosts and warnings are those of
// all its Attempts, and its worker and times those of the last.
type TaskReport struct {
	TaskResult
	// Attempts are the oldest first.
	Attempts []Attempt `json:"attempts,omitempty"`
	// Risks are the gravest first.
	Risks []Risk `json:"risks,omitempty"`
	// Change is the diff from Base to Tip. It is nil if there is none, or with a warning
	// if git no longer has those commits.
	Change *Change `json:"change,omitempty"`
	// Spans are the phases of its runs, by their start. They come from the runs' logs, and
	// go when those do.
	Spans []Span `json:"spans,omitempty"`
}

type (
	// Change is the size of a diff, and its first 1,000 Files.
	Change = change.Change
	// ChangedFile is one file of a [Change] or a [RunDiff].
	ChangedFile = change.File
	// FileStatus is the Status of a [ChangedFile]: "added", "deleted", "modified" or "renamed".
	FileStatus = change.Status
	// Risk is a reason to read a task's change with care: its Kind, and Details for people.
	Risk = change.Risk
	// RiskKind is the type of a [Risk]. Later versions may add some.
	RiskKind = change.Kind
)

// The risks.
const (
	RiskTestsDeleted              = change.TestsDeleted
	RiskTestsSkipped              = change.TestsSkipped
	RiskCIChanged                 = change.CIChanged
	RiskLockFileChanged           = change.LockFileChanged
	RiskConflictResolved RiskKind = "conflict-resolved"
	RiskLeftovers        RiskKind = "leftovers"
)

var (
	riskOrder    = []RiskKind{RiskTestsDeleted, RiskTestsSkipped, RiskCIChanged, RiskConflictResolved, RiskLockFileChanged, RiskLeftovers}
	readingOrder = []Outcome{OutcomeBlocked, OutcomeHeld, OutcomeConflict, OutcomeCheckFailed, OutcomeRejected, OutcomeFailed, OutcomeRunning, OutcomeNotStarted, OutcomeLanded, OutcomeNoChange}
)

// Report describes a [Work] that has ended, has died or is still going on. It changes
// nothing. Without such a work, the error wraps [ErrNoWork].
func Report(ctx context.Context, o ReportOptions) (*WorkReport, error) {
	r := newRequest(toKeepWorktree, RunOptions{Dir: o.Dir})
	if err := r.locate(ctx); err != nil {
		return nil, err
	}
	repo := r.project.Repo
	report, err := chooseWorks(repo, o.WorkID)
	if err != nil {
		return nil, err
	}
	changed := 0
	for _, task := range report.Tasks {
		if task.Tip != "" || task.isCutOff() {
			changed++
		}
	}
	diffs := change.Options{Diffs: o.Diffs, MaxDiffBytes: min(maxTaskDiffBytes, maxReportDiffBytes/max(changed, 1))}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range report.Tasks {
		group.Go(func() error { return report.Tasks[i].examine(r.settingUpGit(ctx), repo, report.Into, diffs) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	slices.SortStableFunc(report.Tasks, func(a, b TaskReport) int { return slices.Compare(a.urgency(), b.urgency()) })
	return report, nil
}

func chooseWorks(repo *git.Repo, id string) (*WorkReport, error) {
	record, before, err := findWork(repo, id)
	if err != nil {
		return nil, err
	}
	work, err := readWork(record)
	if err != nil {
		return nil, err
	}
	works, previous := []*WorkResult{work}, ""
	if id == "" {
		works, previous = nightOf(work, before)
	} else if len(before) > 0 {
		previous = before[0].ID
	}
	report := joinWorks(works)
	report.PreviousWorkID = previous
	return report, nil
}

// findChange asks git for what a task's record lacks because it has not come to its end.
func (t *TaskReport) findChange(ctx context.Context, repo *git.Repo, into string) {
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

func (t *TaskReport) examine(ctx context.Context, repo *git.Repo, into string, diffs change.Options) (err error) {
	if t.Tip == "" && t.isCutOff() {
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
		t.Risks = append(t.Risks, Risk{Kind: RiskConflictResolved})
	}
	if t.Leftovers && files.Exists(t.PreservedWorktreePath) {
		t.Risks = append(t.Risks, Risk{Kind: RiskLeftovers, Details: []string{t.PreservedWorktreePath}})
	}
	slices.SortFunc(t.Risks, func(a, b Risk) int {
		return cmp.Compare(slices.Index(riskOrder, a.Kind), slices.Index(riskOrder, b.Kind))
	})
	t.retrace(repo)
	return context.Cause(ctx)
}

// urgency sorts lowest first. A risk that has landed comes before one that was stopped.
func (t TaskReport) urgency() []int {
	switch {
	case len(t.Risks) == 0:
		return []int{2, slices.Index(readingOrder, t.Outcome)}
	case t.Commit == "":
		return []int{1, slices.Index(riskOrder, t.Risks[0].Kind)}
	}
	return []int{0, slices.Index(riskOrder, t.Risks[0].Kind)}
}
