package core

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/core/internal/journal"
	"github.com/sandcastle-go/sandcastle/core/internal/redact"
	"github.com/sandcastle-go/sandcastle/core/internal/store"
	"github.com/sandcastle-go/sandcastle/core/internal/worktree"
	"github.com/sandcastle-go/sandcastle/internal/tail"
)

const (
	maxStdout   = 1 << 20
	cutMark     = "[earlier output cut; the log has all]\n"
	maxWarnings = 100
)

// runLog is all that a run reports, as it goes and at its end. Secrets stop here.
type runLog struct {
	db      *store.Store
	journal *journal.Journal
	result  *Result
	// caller is the context that the user can cancel.
	caller context.Context
	cancel context.CancelCauseFunc

	words *tail.Buffer
	// midLine is set while the agent's words lack a final newline, and owesBreak
	// if the next ones belong to another message.
	midLine, owesBreak bool
	announced          map[string]bool

	mu      sync.Mutex
	secrets []string
	hider   *redact.Redactor
}

// openLog opens a run's log. The context that it returns also ends if the log
// cannot be written, so that no agent goes on unrecorded.
func openLog(ctx context.Context, r *request, db *store.Store, runID string) (context.Context, *runLog, error) {
	log := &runLog{db: db, result: newResult(runID), caller: ctx, words: tail.New(maxStdout - len(cutMark)), announced: map[string]bool{}}
	logged, cancel := context.WithCancelCause(ctx)
	var err error
	if log.journal, err = journal.Open(r.project, runID, r.OnEvent, cancel); err != nil {
		cancel(nil)
		return ctx, nil, err
	}
	log.cancel, log.result.LogFilePath = cancel, log.journal.LogPath
	return logged, log, nil
}

// startLog is openLog for a run that begins now.
func startLog(ctx context.Context, w *heldWorktree, r *request) (context.Context, *runLog, error) {
	logged, log, err := openLog(ctx, r, w.db, r.id)
	if err != nil {
		return ctx, nil, err
	}
	if err := w.db.StartRun(r.id, r.Name, w.tree.ID()); err != nil {
		return ctx, nil, also(err, log.close())
	}
	log.hide(r.secrets())
	w.tree.WarnTo(log.warn)
	log.record(event.Event{Kind: event.KindStart, Start: &event.Start{
		Name: r.Name, Agent: r.agent.Name(), Sandbox: r.sandbox.Name(), Strategy: string(r.Strategy),
		SourceBranch: r.plan.Source(), TargetBranch: r.plan.Target(), MaxIterations: r.MaxIterations, LogFilePath: log.result.LogFilePath,
	}})
	for _, warning := range r.warnings {
		log.warn(warning)
	}
	return logged, log, nil
}

func (l *runLog) hide(secrets []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.secrets = append(l.secrets, secrets...)
	l.hider = redact.New(l.secrets)
}

func (l *runLog) redactor() *redact.Redactor {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.hider
}

func (l *runLog) redact(text string) string { return l.redactor().String(text) }

func (l *runLog) record(e event.Event) {
	e.Text = l.redact(e.Text)
	if tool := e.Tool; tool != nil {
		tool.Name, tool.Input, tool.Output = l.redact(tool.Name), l.redact(tool.Input), l.redact(tool.Output)
	}
	l.journal.Record(e)
}

func (l *runLog) phase(phase event.Phase, text string) {
	l.record(event.Event{Kind: event.KindPhase, Phase: phase, Text: text})
}

func (l *runLog) notice(text string) { l.record(event.Event{Kind: event.KindNotice, Text: text}) }

func (l *runLog) warn(text string) {
	text = l.redact(text)
	l.mu.Lock()
	if len(l.result.Warnings) < maxWarnings {
		l.result.Warnings = append(l.result.Warnings, text)
	}
	l.mu.Unlock()
	l.journal.Record(event.Event{Kind: event.KindWarning, Text: text})
}

// say records words of the agent's that have been redacted.
func (l *runLog) say(text string) {
	if text == "" {
		return
	}
	if l.owesBreak {
		text = "\n" + text
	}
	l.midLine, l.owesBreak = !strings.HasSuffix(text, "\n"), false
	_, _ = io.WriteString(l.words, text)
	l.journal.Record(event.Event{Kind: event.KindText, Text: text})
}

func (l *runLog) endMessage() { l.owesBreak = l.midLine }

// commits announces those of the agent's commits that are new.
func (l *runLog) commits(all []string) {
	var fresh []string
	for _, commit := range all {
		if !l.announced[commit] {
			l.announced[commit], fresh = true, append(fresh, commit)
		}
	}
	if len(fresh) > 0 {
		l.record(event.Event{Kind: event.KindCommits, Commits: fresh})
	}
}

// end completes the result from the worktree's report, and records it.
func (l *runLog) end(ctx context.Context, report worktree.Report, err error) (*Result, error) {
	result := l.result
	result.Branch, result.SavedRefs, result.PreservedWorktreePath = report.Branch, report.Saved, report.Preserved
	result.Merge, result.MergeReason = MergeStatus(report.Outcome.Status), l.redact(report.Outcome.Reason)
	for _, commit := range report.Commits {
		result.Commits = append(result.Commits, Commit{SHA: commit})
	}
	var cut bool
	if result.Stdout, cut = l.words.Text(); cut {
		result.Stdout = cutMark + result.Stdout
	}
	if ctx.Err() != nil && l.caller.Err() == nil && err == nil {
		l.warn(context.Cause(ctx).Error())
	}
	err = result.conclude(l.caller, err, l.redactor())

	l.record(event.Event{Kind: event.KindEnd, End: &event.End{Status: string(result.Status), Merge: string(result.Merge), Branch: result.Branch, Error: result.Error}})
	stored := *result
	stored.Stdout = "" // The event log has it.
	encoded, recordErr := json.Marshal(stored)
	if recordErr = errors.Join(recordErr, l.db.EndRun(result.RunID, string(result.Status), encoded), l.close()); recordErr != nil {
		result.Warnings = append(result.Warnings, fmt.Sprintf("the end of the run could not be recorded: %v", recordErr))
	}
	return result, err
}

func (l *runLog) close() error {
	l.cancel(nil)
	return l.journal.Close()
}
