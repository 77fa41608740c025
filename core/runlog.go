package core

import (
	"context"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/core/internal/allowance"
	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/journal"
	"github.com/sandcastle-go/sandcastle/core/internal/lock"
	"github.com/sandcastle-go/sandcastle/core/internal/redact"
	"github.com/sandcastle-go/sandcastle/core/internal/store"
	"github.com/sandcastle-go/sandcastle/internal/tail"
)

const (
	maxStdout   = 1 << 20
	cutMark     = "[earlier output cut; the log has all]\n"
	maxWarnings = 100
)

// runLog is all that a run reports, as it goes and at its end. Secrets stop here.
type runLog struct {
	db        *store.Store
	journal   *journal.Journal
	result    *Result
	repo      *git.Repo
	agentName string
	// held is nil in a recovery.
	held *lock.Lock
	// earlier is the run as it was recorded, if it began in another process.
	earlier        *recordedRun
	earlierCommits []string
	allowed        *allowance.Allowance
	// broken ends if the log cannot be written.
	broken context.Context
	breaks context.CancelCauseFunc

	words *tail.Buffer
	// midLine is set while the agent's words lack a final newline, and owesBreak
	// if the next ones belong to another message.
	midLine, owesBreak bool
	announced          map[string]bool

	mu       sync.Mutex
	secrets  []string
	hider    *redact.Redactor
	progress progress
	standing store.Standing
	// sessionID is the agent's latest, and events counts all that has been recorded.
	sessionID string
	events    int64
}

// openLog opens a run's log.
func openLog(r *request, db *store.Store, runID string) (*runLog, error) {
	log := &runLog{db: db, repo: r.project.Repo, allowed: r.allowance, result: newResult(runID), words: tail.New(maxStdout), announced: map[string]bool{}}
	log.broken, log.breaks = context.WithCancelCause(context.Background())
	var err error
	if log.journal, err = journal.Open(r.project, runID, r.observer(), log.breaks); err != nil {
		return nil, err
	}
	log.result.LogFilePath = log.journal.LogPath
	return log, nil
}

func (r *request) observer() func(event.Event) {
	printer := event.NewPrinter(r.Log)
	return func(e event.Event) {
		if r.Log != nil {
			_ = printer.Print(e) // The run's own log has it all the same.
		}
		if r.OnEvent != nil {
			r.OnEvent(e)
		}
	}
}

// startLog is openLog for a run that begins now, or goes on.
func startLog(w *heldWorktree, r *request) (*runLog, error) {
	log, err := openLog(r, w.db, r.id)
	if err != nil {
		return nil, err
	}
	start := &event.Start{
		Name: r.Name, Sandbox: r.Sandbox.Name, Strategy: string(r.Strategy), MaxIterations: r.MaxIterations,
		SourceBranch: r.plan.Source(), TargetBranch: r.plan.Target(), LogFilePath: log.result.LogFilePath,
	}
	if r.incoming != nil {
		start.SourceBranch, start.Strategy = r.incoming.Branch, event.StrategyMerge
	}
	if r.usesAgent() && r.purpose != toShell {
		start.Agent = r.agent.Name()
	}
	if r.resumes != nil {
		log.held = r.resumes.held
	} else if log.held, err = holdRun(context.Background(), log.repo, r.id); err != nil {
		return nil, also(err, log.journal.Close())
	}
	if err := log.enrol(w, r, start); err != nil {
		log.held.Remove()
		return nil, also(err, log.journal.Close())
	}
	log.hide(append(r.secrets(), w.secrets...))
	w.tree.WarnTo(log.warn)
	log.record(event.Event{Kind: event.KindStart, Start: start})
	for _, warning := range r.warnings {
		log.warn(warning)
	}
	return log, nil
}

// while calls work with a context that also ends if the log breaks, so that no
// agent goes on unrecorded, and when the run's time is up.
func (l *runLog) while(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(l.broken, func() { cancel(context.Cause(l.broken)) })()
	return untilStopped(ctx, l.held.Knocked, func(ctx context.Context) error { return inTime(ctx, l.allowed, work) })
}

func (l *runLog) hide(secrets []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.secrets = distinct(append(l.secrets, secrets...))
	l.hider = redact.New(l.secrets)
}

func distinct(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }

// session returns the agent's latest, and a number that grows as the run goes on.
func (l *runLog) session() (id string, events int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.sessionID, l.events
}

func (l *runLog) secretValues() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.secrets)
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
	l.stand(l.journal.Record(e))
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
