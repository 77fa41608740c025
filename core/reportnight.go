package core

import (
	"cmp"
	"slices"
	"time"

	"github.com/sandcastle-go/sandcastle/core/internal/worklog"
)

// nightLength is longer than from a crash at midnight to the morning, and shorter than
// from one night's end to the next one's start.
const nightLength = 12 * time.Hour

// CoveredWork is one of the works that a [WorkReport] covers.
type CoveredWork struct {
	WorkID string `json:"workId"`
	Status Status `json:"status"`
}

// Attempt is the time that one work spent on a task.
type Attempt struct {
	WorkID    string    `json:"workId"`
	RunIDs    []string  `json:"runIds,omitempty"`
	Worker    int       `json:"worker"`
	Outcome   Outcome   `json:"outcome"`
	StartedAt time.Time `json:"startedAt"`
	// EndedAt is as a [Span]'s.
	EndedAt time.Time `json:"endedAt"`
}

// nightOf returns a work with those that belong to the same night, oldest first, and the
// id of the latest that does not. The records are those before the work, the latest first.
func nightOf(last *WorkResult, records []worklog.Record) (works []*WorkResult, previous string) {
	works = []*WorkResult{last}
	for _, record := range records {
		work, err := readWork(record)
		if err != nil {
			last.Warnings = append(last.Warnings, "the works before "+works[len(works)-1].WorkID+" are left out: "+err.Error())
		}
		if err != nil || !work.isRecent(last.StartedAt) && work.Status != StatusInterrupted {
			previous = cmp.Or(previous, record.ID)
			break
		}
		if work.Into == last.Into {
			works = append(works, work)
		} else {
			previous = cmp.Or(previous, record.ID)
		}
	}
	slices.Reverse(works)
	return works, previous
}

func (w *WorkResult) isRecent(now time.Time) bool {
	return w.Status == StatusRunning || now.Sub(w.EndedAt) < nightLength
}

// joinWorks makes one report of works, oldest first. Its tasks are yet to be examined.
func joinWorks(works []*WorkResult) *WorkReport {
	report := &WorkReport{WorkResult: *works[0], Tasks: []TaskReport{}}
	// Each round of a task that was reopened has its own branch, and its own change.
	position := map[[2]string]int{}
	for _, work := range works {
		for _, task := range work.Tasks {
			key := [2]string{task.ID, task.Branch}
			if _, known := position[key]; !known {
				position[key], report.Tasks = len(report.Tasks), append(report.Tasks, TaskReport{TaskResult: TaskResult{Outcome: OutcomeNotStarted}})
			}
			report.Tasks[position[key]].follow(task, work.WorkID)
		}
		report.follow(work)
	}
	report.WorkResult.Tasks = make([]TaskResult, len(report.Tasks))
	for i, task := range report.Tasks {
		report.WorkResult.Tasks[i] = task.TaskResult
	}
	return report
}

// follow adds a later work, less its tasks.
func (r *WorkReport) follow(work *WorkResult) {
	r.Works = append(r.Works, CoveredWork{work.WorkID, work.Status})
	r.WorkID, r.Retry, r.Flags, r.LogFilePath = work.WorkID, work.Retry, work.Flags, work.LogFilePath
	r.Jobs, r.Warnings = max(r.Jobs, work.Jobs), append(except(r.Warnings, work.Warnings), work.Warnings...)
	if r.Status == StatusRunning {
		return
	}
	if work.EndedAt.IsZero() || work.EndedAt.After(r.EndedAt) {
		r.EndedAt = work.EndedAt
	}
	// The retry of one task does not finish a night that was cut short.
	if work.Retry == "" || work.Status != StatusCompleted {
		r.Status, r.Limit, r.Error = work.Status, work.Limit, work.Error
	}
}

// isCutOff is true of a task that has a worker, or had one when its process died.
func (t TaskResult) isCutOff() bool { return t.Worker > 0 && t.EndedAt.IsZero() }

// follow adds what a later work says of the task.
func (t *TaskReport) follow(next TaskResult, workID string) {
	last := t.TaskResult
	if next.isCutOff() {
		next.Hosts = nil // Its runs' logs have them all.
	}
	switch {
	case next.Worker > 0:
		t.Attempts = append(t.Attempts, Attempt{WorkID: workID, RunIDs: next.RunIDs, Worker: next.Worker, Outcome: next.Outcome, StartedAt: next.StartedAt, EndedAt: next.EndedAt})
		// Of two works at once, the one that began first may have had the task last.
		if next.StartedAt.After(last.StartedAt) {
			t.TaskResult = next
		}
	case last.Outcome == OutcomeNotStarted:
		t.TaskResult = next
	case next.Outcome == OutcomeNotStarted || last.Outcome == OutcomeRunning:
	case last.Done() && next.Commit == "" && !next.Done(): // The first of two at once has gone further.
	default:
		t.Outcome, t.Reason = next.Outcome, next.Reason
		t.Commit, t.PullRequestURL = cmp.Or(next.Commit, last.Commit), cmp.Or(next.PullRequestURL, last.PullRequestURL)
		if next.Tip != "" {
			t.Base, t.Tip = next.Base, next.Tip
		}
	}
	t.RunIDs, t.Usage = slices.Concat(last.RunIDs, next.RunIDs), last.Usage.Plus(next.Usage)
	t.Hosts, t.Warnings = addHosts(last.Hosts, next.Hosts), append(except(last.Warnings, next.Warnings), next.Warnings...)
}
