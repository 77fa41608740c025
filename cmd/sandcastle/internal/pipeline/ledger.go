package pipeline

import (
	"slices"
	"sync"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/core/event"
)

// Run is something of a pipeline's that has ended.
type Run struct {
	// Label is its number and its name, and Kind the built-in that started it.
	Label string          `json:"label"`
	Kind  core.EntryPoint `json:"kind"`
	*core.Result
	// MergedInto is set if a later step has merged its commits.
	MergedInto string `json:"mergedInto,omitempty"`
	// Outstanding is set if its commits were to be merged, and still are not.
	Outstanding bool `json:"outstanding"`
	// CheckCommand and Profile are what it was given, and a later merge needs too.
	CheckCommand, Profile string `json:"-"`

	start event.Start
}

// Into is the branch that a merge was for. It is empty for the other kinds.
func (r Run) Into() string {
	if r.start.Strategy != event.StrategyMerge {
		return ""
	}
	return r.start.TargetBranch
}

// Eventful is false for a sandbox or a worktree whose end left nothing to tell.
func (r Run) Eventful() bool {
	return !creates(r.Kind) || len(r.Commits)+len(r.SavedRefs) > 0 || r.PreservedWorktreePath != "" || r.Error != "" || r.Unmerged()
}

// Ledger keeps track of where a pipeline's work is. It is safe for concurrent use.
type Ledger struct {
	mu   sync.Mutex
	runs []Run
	// unmerged has, for each branch, the indexes of the runs whose commits wait on it.
	unmerged map[string][]int
}

// Runs are those that have ended, in that order.
func (l *Ledger) Runs() []Run {
	l.mu.Lock()
	defer l.mu.Unlock()
	return append([]Run{}, l.runs...)
}

func (l *Ledger) add(run Run) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.unmerged == nil {
		l.unmerged = map[string][]int{}
	}
	source := run.start.SourceBranch
	switch {
	case run.Merge == core.MergeMerged || run.Merge == core.MergeNothing && run.Error == "":
		for _, i := range l.unmerged[source] {
			l.runs[i].MergedInto, l.runs[i].Outstanding = run.start.TargetBranch, false
		}
		delete(l.unmerged, source)
	case len(run.Commits) > 0 || run.Unmerged():
		run.Outstanding = run.start.Strategy != string(core.StrategyBranch)
		for _, branch := range slices.Compact([]string{source, run.Branch}) {
			l.unmerged[branch] = append(l.unmerged[branch], len(l.runs))
		}
		if run.Branch != source { // An agent has added to a copy, which has all that was there before.
			l.unmerged[run.Branch] = slices.Concat(l.unmerged[run.Branch], l.unmerged[source])
		}
	}
	l.runs = append(l.runs, run)
}
