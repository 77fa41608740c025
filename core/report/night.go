package report

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/core/internal/hostlist"
	"github.com/sandcastle-go/sandcastle/core/internal/worklog"
)

// nightLength is longer than from a crash at midnight to the morning, and shorter than
// from one night's end to the next one's start.
const nightLength = 12 * time.Hour

// Work is one of the works that a [Report] covers.
type Work struct {
	WorkID string      `json:"workId"`
	Status core.Status `json:"status"`
}

// Attempt is the time that one work spent on a task.
type Attempt struct {
	WorkID    string       `json:"workId"`
	RunIDs    []string     `json:"runIds,omitempty"`
	Worker    int          `json:"worker"`
	Outcome   core.Outcome `json:"outcome"`
	StartedAt time.Time    `json:"startedAt"`
	// EndedAt is as a [Span]'s.
	EndedAt time.Time `json:"endedAt"`
}

// nightOf returns a work with those that belong to the same night, oldest first, and the
// id of the latest that does not. The records are those before the work, the latest first.
func nightOf(ctx context.Context, dir string, last *core.WorkResult, records []worklog.Record) (works []*core.WorkResult, previous string) {
	works = []*core.WorkResult{last}
	for _, record := range records {
		work, err := core.LoadWork(ctx, dir, record.ID)
		if err != nil {
			last.Warnings = append(last.Warnings, "the works before "+works[len(works)-1].WorkID+" are left out: "+err.Error())
		}
		if err != nil || !isRecent(work, last.StartedAt) && work.Status != core.StatusInterrupted {
			previous = cmp.Or(previous, record.ID)
			break
		}
		if work.Into == last.Into && len(work.Tasks) > 0 {
			works = append(works, work)
		} else {
			previous = cmp.Or(previous, record.ID)
		}
	}
	slices.Reverse(works)
	return works, previous
}

func isRecent(w *core.WorkResult, now time.Time) bool {
	return w.Status == core.StatusRunning || now.Sub(w.EndedAt) < nightLength
}

// joinWorks makes one report of works, oldest first. Its tasks are yet to be examined.
func joinWorks(works []*core.WorkResult) *Report {
	report := &Report{WorkResult: *works[0], Tasks: []Task{}}
	// Each round of a task that was reopened has its own branch, and its own change.
	position := map[[2]string]int{}
	for _, work := range works {
		for _, task := range work.Tasks {
			key := [2]string{task.ID, task.Branch}
			if _, known := position[key]; !known {
				position[key], report.Tasks = len(report.Tasks), append(report.Tasks, Task{TaskResult: core.TaskResult{Outcome: core.OutcomeNotStarted}})
			}
			report.Tasks[position[key]].follow(task, work.WorkID)
		}
		report.follow(work)
	}
	report.WorkResult.Tasks = make([]core.TaskResult, len(report.Tasks))
	for i, task := range report.Tasks {
		report.WorkResult.Tasks[i] = task.TaskResult
	}
	return report
}

// follow adds a later work, less its tasks.
func (r *Report) follow(work *core.WorkResult) {
	r.Works = append(r.Works, Work{work.WorkID, work.Status})
	r.WorkID, r.Retry, r.Flags, r.LogFilePath = work.WorkID, work.Retry, work.Flags, work.LogFilePath
	r.Jobs, r.Warnings = max(r.Jobs, work.Jobs), union(r.Warnings, work.Warnings)
	if r.Status == core.StatusRunning {
		return
	}
	if work.EndedAt.IsZero() || work.EndedAt.After(r.EndedAt) {
		r.EndedAt = work.EndedAt
	}
	// The retry of one task does not finish a night that was cut short.
	if work.Retry == "" || work.Status != core.StatusCompleted {
		r.Status, r.Limit, r.Error = work.Status, work.Limit, work.Error
	}
}

// isCutOff is true of a task that has a worker, or had one when its process died.
func isCutOff(t core.TaskResult) bool { return t.Worker > 0 && t.EndedAt.IsZero() }

// follow adds what a later work says of the task.
func (t *Task) follow(next core.TaskResult, workID string) {
	last := t.TaskResult
	if isCutOff(next) {
		next.Hosts = nil // Its runs' logs have them all.
	}
	switch {
	case next.Worker > 0:
		t.Attempts = append(t.Attempts, Attempt{WorkID: workID, RunIDs: next.RunIDs, Worker: next.Worker, Outcome: next.Outcome, StartedAt: next.StartedAt, EndedAt: next.EndedAt})
		// Of two works at once, the one that began first may have had the task last.
		if next.StartedAt.After(last.StartedAt) {
			t.TaskResult = next
		}
	case last.Outcome == core.OutcomeNotStarted:
		t.TaskResult = next
	case next.Outcome == core.OutcomeNotStarted || last.Outcome == core.OutcomeRunning:
	case last.Done() && next.Commit == "" && !next.Done(): // The first of two at once has gone further.
	default:
		t.Outcome, t.Reason = next.Outcome, next.Reason
		t.Commit, t.PullRequestURL = cmp.Or(next.Commit, last.Commit), cmp.Or(next.PullRequestURL, last.PullRequestURL)
		if next.Tip != "" {
			t.Base, t.Tip = next.Base, next.Tip
		}
	}
	t.RunIDs, t.Usage = slices.Concat(last.RunIDs, next.RunIDs), last.Usage.Plus(next.Usage)
	t.Hosts, t.Warnings = hostlist.Sum(last.Hosts, next.Hosts), union(last.Warnings, next.Warnings)
}

// union has what is in both lists where the later one has it.
func union(earlier, later []string) []string {
	return append(slices.DeleteFunc(slices.Clone(earlier), func(text string) bool { return slices.Contains(later, text) }), later...)
}
