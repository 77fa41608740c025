package core

import (
	"context"
	"errors"
	"io"

	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/journal"
	"github.com/sandcastle-go/sandcastle/core/internal/store"
	"github.com/sandcastle-go/sandcastle/internal/files"
)

// runPast is what a run's events say that it has done.
type runPast struct {
	logPath    string
	iterations []Iteration
	// commits include those that the agent has since rewritten.
	commits  []string
	check    *event.Check
	warnings []string
	// unannounced are those of the commits that no event has.
	unannounced []string
}

func readPast(ctx context.Context, repo *git.Repo, runID string) (*runPast, error) {
	past := &runPast{iterations: []Iteration{}}
	reader, err := journal.Read(journal.Path(repo, runID), 0)
	if files.Absent(err) {
		return past, nil
	} else if err != nil {
		return past, err
	}
	defer reader.Close()
	for reader.Brief = true; ctx.Err() == nil; {
		e, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return past, err
		}
		past.add(e)
	}
	return past, context.Cause(ctx)
}

func (p *runPast) add(e event.Event) {
	iteration := &Iteration{}
	// One begins when the agent is started, and not with its prompt.
	if e.Iteration == len(p.iterations)+1 && (e.Phase == event.PhaseAgent || e.Phase == event.PhaseTerminal) {
		p.iterations = append(p.iterations, Iteration{})
	}
	if e.Iteration > 0 && e.Iteration <= len(p.iterations) {
		iteration = &p.iterations[e.Iteration-1]
	}
	switch e.Kind {
	case event.KindStart:
		p.logPath, p.check, p.warnings = e.Start.LogFilePath, nil, nil
	case event.KindSession:
		iteration.SessionID = e.Text
	case event.KindUsage:
		iteration.Usage = iteration.Usage.Plus(*e.Usage)
	case event.KindCommits:
		p.commits = append(p.commits, e.Commits...)
	case event.KindCheck:
		p.check = e.Check
	case event.KindWarning:
		if len(p.warnings) < maxWarnings {
			p.warnings = append(p.warnings, e.Text)
		}
	}
}

func (p *runPast) result(run *store.Run) *Result {
	result := newResult(run.ID)
	result.Status, result.Branch, result.LogFilePath = Status(run.Status), run.Source, p.logPath
	result.Iterations, result.Check, result.Warnings = p.iterations, p.check, p.warnings
	result.Commits = commitsOf(p.commits)
	return result
}
