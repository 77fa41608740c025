package mcpserver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/internal/printable"
	"github.com/sandcastle-go/sandcastle/internal/tail"
)

const (
	maxWait       = 600
	maxWordsBytes = 8 << 10
	runsInPage    = 20
)

type statusInput struct {
	Run  string `json:"run_id" jsonschema:"the run's id, or its beginning"`
	Wait int    `json:"wait,omitempty" jsonschema:"seconds to wait for the run to end first, at most 600; some clients give up on a call after 60"`
}

// status is a run for a model to read: what it needs to decide on its next step, and each part bounded.
type status struct {
	kept
	Name         string           `json:"name,omitempty"`
	Status       core.Status      `json:"status"`
	Phase        event.Phase      `json:"phase,omitempty"`
	Error        string           `json:"error,omitempty"`
	TargetBranch string           `json:"targetBranch,omitempty"`
	Merge        core.MergeStatus `json:"merge,omitempty"`
	MergeReason  string           `json:"mergeReason,omitempty"`
	MergedSince  bool             `json:"mergedSince,omitempty"`
	Discarded    bool             `json:"discarded,omitempty"`
	Check        *event.Check     `json:"check,omitempty"`
	Usage        event.Usage      `json:"usage,omitzero"`
	Output       json.RawMessage  `json:"output,omitempty"`
	LastWords    string           `json:"lastWords,omitempty"`
}

func (r *runs) status(ctx context.Context, in statusInput) (*status, error) {
	if in.Wait < 0 || in.Wait > maxWait {
		return nil, fmt.Errorf("wait must be from 0 to %d seconds", maxWait)
	}
	words, offset := tail.New(maxWordsBytes), int64(0)
	listen := func(ctx context.Context, follow bool) {
		for e, err := range r.Records.Events(ctx, in.Run, core.EventOptions{Offset: offset, Follow: follow}) {
			if err != nil {
				return // A record can outlast its events, and Get reports what else may be wrong.
			}
			if offset = e.Offset; e.Kind == event.KindText {
				_, _ = words.Write([]byte(e.Text)) // It takes all.
			}
		}
	}
	waiting, cancel := context.WithTimeout(ctx, time.Duration(in.Wait)*time.Second)
	defer cancel()
	listen(waiting, true)
	run, err := r.Records.Get(ctx, in.Run)
	if err != nil {
		return nil, withHint(err)
	}
	listen(ctx, false)
	s := statusOf(run)
	s.LastWords = words.String()
	return s, nil
}

func statusOf(run *core.RunDetails) *status {
	result := run.Result
	s := &status{
		kept: keptOf(result), Name: printable.Ends(run.Name, maxLabelBytes), Status: run.Status, Error: printable.Ends(result.Error, maxErrorBytes), TargetBranch: run.TargetBranch,
		Merge: result.Merge, MergeReason: printable.Ends(result.MergeReason, maxErrorBytes), MergedSince: run.MergedSince,
		Discarded: run.Discarded, Check: result.Check, Usage: run.Usage, Output: result.Output,
	}
	if run.Status == core.StatusRunning {
		s.Phase = run.Phase
	}
	if s.Check != nil && s.Check.Passed {
		s.Check.Output = ""
	}
	if len(s.Output) > maxWordsBytes {
		s.Output = nil
		s.Warnings = append(s.Warnings, fmt.Sprintf("the output is over %d KiB: `sandcastle show --json %s` has it", maxWordsBytes>>10, run.RunID))
	}
	return s
}

func withHint(err error) error {
	if errors.Is(err, core.ErrNoRun) {
		return fmt.Errorf("%w: run_list has the ids", core.ErrNoRun)
	}
	return err
}

type listInput struct {
	Before string `json:"before,omitempty" jsonschema:"the next of the page before, for older runs"`
}

type runList struct {
	Runs []listed `json:"runs"`
	Next string   `json:"next,omitempty"`
}

type listed struct {
	RunID       string           `json:"runId"`
	Name        string           `json:"name,omitempty"`
	Kind        core.RunKind     `json:"kind"`
	Status      core.Status      `json:"status"`
	Merge       core.MergeStatus `json:"merge,omitempty"`
	Branch      string           `json:"sourceBranch"`
	CommitCount int              `json:"commitCount"`
	StartedAt   time.Time        `json:"startedAt"`
}

func (r *runs) list(ctx context.Context, in listInput) (runList, error) {
	list := runList{Runs: []listed{}}
	records, err := r.Records.List(ctx, core.RunFilter{All: true, Limit: runsInPage + 1, Before: in.Before})
	records, more := first(runsInPage, records)
	for _, run := range records {
		list.Runs = append(list.Runs, listed{
			RunID: run.RunID, Name: printable.Ends(run.Name, maxLabelBytes), Kind: run.Kind, Status: run.Status, Merge: run.Merge,
			Branch: run.SourceBranch, CommitCount: run.CommitCount, StartedAt: run.StartedAt.Truncate(time.Second),
		})
		if more > 0 {
			list.Next = run.RunID
		}
	}
	return list, withHint(err)
}
