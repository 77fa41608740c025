// Package worktree is the life of the working tree that an agent edits:
//
//	Prepare → Open → Copy → Share → Begin → Collect… → Settle → Land → Close
//
// A worktree that is kept goes round again from Share, or from Refresh while its
// sandbox lives. Each step records what it is about to make, so that Salvage can finish for a
// process that has died.
package worktree

import (
	"path/filepath"
	"strconv"

	"github.com/sandcastle-go/sandcastle/core/internal/git"
	"github.com/sandcastle-go/sandcastle/core/internal/leak"
	"github.com/sandcastle-go/sandcastle/core/internal/mergequeue"
	"github.com/sandcastle-go/sandcastle/core/internal/privategit"
	"github.com/sandcastle-go/sandcastle/core/internal/project"
	"github.com/sandcastle-go/sandcastle/core/internal/store"
)

// Strategy is where the agent works and where its commits go.
type Strategy string

// The strategies, as users name them.
const (
	Head        Strategy = "head"
	MergeToHead Strategy = "merge-to-head"
	Branch      Strategy = "branch"
)

// Worktree is an open worktree. It is for one goroutine at a time.
type Worktree struct {
	project project.Project
	// plan is nil for one that was abandoned.
	plan   *Plan
	store  *store.Store
	record *store.Worktree
	alive  *Hold
	warn   func(string)
	// parts match record.Repositories.
	parts []*part

	reused    bool            // an earlier run preserved it
	abandoned bool            // its holder died, and the user may have tidied up since
	begun     bool            // an agent has been started in it
	copied    []string        // paths that Copy brought
	commits   []string        // the agent's own, in this run
	earlier   []string        // those of earlier runs, until they land
	past      map[string]bool // all those of earlier runs
	saved     []string        // refs that keep work which is on no branch
	// usersEdits counts what was uncommitted in the user's folder before the agent came.
	usersEdits int
	// reported is how many of those were saved before this run.
	reported int
	// unconfined is set while an agent works with the host's own git directory.
	unconfined bool
	// borrowed is set if the agent took in commits of the host's, and switched if it
	// did its last work off its own branch.
	borrowed, switched bool
	// outcome is the last attempt to bring the commits to where they belong.
	outcome mergequeue.Outcome
	// secrets are what no commit may bring to the target.
	secrets []leak.Secret
	// rework is set once the commits have gone back to the agent.
	rework *rework
	// parked is the branch that has the commits, if not the intended one.
	parked string

	uncollected bool // a private git directory has work that the host lacks
	unfinished  bool // there are edits, or a rebase or merge is half done
	hoarding    bool // a private git directory has what cannot be collected
}

// part is the top of the worktree or a submodule in it.
type part struct {
	repo    *git.Repo
	private *privategit.Dir
	// gone is set if the working tree has been deleted behind our back.
	gone bool
	// inherited is set if the private git directory is from an earlier run.
	inherited bool
	// collected is the agent's tip when it was last dealt with.
	collected string
	// guarded is the user's own uncommitted work, under the head strategy.
	guarded *snapshot
	// edited are the paths that were uncommitted when the part was last inspected.
	edited []git.Edit
}

func (w *Worktree) addPart(repo *git.Repo) *part {
	position := len(w.parts)
	p := &part{repo: repo, private: &privategit.Dir{
		Repo: repo, Folder: w.StatePath(strconv.Itoa(position)), Owner: w.record.ID, Position: position,
	}}
	w.parts = append(w.parts, p)
	return p
}

// ID is the worktree's id in the store.
func (w *Worktree) ID() string { return w.record.ID }

// Dir is the worktree's folder on the host.
func (w *Worktree) Dir() string { return w.record.Dir }

// ProjectDir is the place whose .sandcastle the worktree was made for, which for one
// that was abandoned need not be the current project's.
func (w *Worktree) ProjectDir() string {
	if w.InPlace() {
		return w.project.Base()
	}
	return project.Nearest(filepath.Dir(w.Dir()))
}

// Branch is the branch that the worktree is on.
func (w *Worktree) Branch() string { return w.record.Branch }

// HasHistory reports whether the worktree may hold more than the user's own HEAD:
// its branch began elsewhere, or an agent has been in it.
func (w *Worktree) HasHistory() bool {
	return !w.InPlace() && (w.reused || w.begun || w.record.Repositories[0].Tip != w.record.Start)
}

// InPlace reports whether the worktree is the user's own folder.
func (w *Worktree) InPlace() bool { return Strategy(w.record.Strategy) == Head }

// StatePath is a path in a host folder that lasts as long as the worktree.
func (w *Worktree) StatePath(names ...string) string {
	return w.project.Repo.StatePath(append([]string{"worktrees", w.record.ID}, names...)...)
}

// Liveness is the lock that a worktree's holder has for as long as it lives.
func Liveness(repo *git.Repo, id string) string { return repo.StatePath("worktrees", id+".lock") }

// WarnTo sends the worktree's warnings to warn from now on.
func (w *Worktree) WarnTo(warn func(string)) { w.warn = warn }

// Warn gives a warning about the worktree.
func (w *Worktree) Warn(text string) { w.warn(text) }

// Report is where things stand.
type Report struct {
	// Branch is where the commits are now.
	Branch string
	// Commits are the agent's own, oldest first.
	Commits []string
	// Outcome has no status if no commits were to reach the host's branch.
	Outcome mergequeue.Outcome
	// Saved are refs that keep work which is on no branch.
	Saved []string
	// Preserved is the worktree's path, once Close has decided to keep it.
	Preserved string
}

// Report says where things stand.
func (w *Worktree) Report() Report {
	report := Report{Branch: w.record.Branch, Commits: w.commits, Outcome: w.outcome, Saved: w.saved[w.reported:]}
	switch {
	case w.parked != "":
		report.Branch = w.parked
	case w.plan != nil && w.plan.incoming != "" && !w.begun && !w.outcome.Landed():
		report.Branch = w.plan.options.Incoming.Branch
	case w.InPlace() || w.outcome.Landed() || w.record.OwnsBranch && Strategy(w.record.Strategy) == MergeToHead:
		report.Branch = branchOrHead(w.record.Target)
	}
	if w.record.State == store.Preserved && !w.InPlace() {
		report.Preserved = w.record.Dir
	}
	return report
}

func branchOrHead(branch string) string {
	if branch == "" {
		return "HEAD"
	}
	return branch
}

func temporaryBranch(id string) string { return TemporaryBranches + id }
