package core

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sandcastle-go/sandcastle/core/internal/destination"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	// DefaultWorkBranch is where [Work] lands tasks, unless it is told another branch:
	// sandcastle/work.
	DefaultWorkBranch = destination.Default

	reviewProfile = "review"
	maxJobs       = 1000
	maxNoteBytes  = 64 << 10
)

// WorkOptions describe the work on a backlog. Their zero value has Claude Code do the
// files in .sandcastle/tasks, one by one.
type WorkOptions struct {
	// Run describes each task's run, with these differences. Into is DefaultWorkBranch by
	// default, and is made from HEAD if it does not exist. MaxCost, MaxTokens, Timeout and
	// Until limit all the tasks together. A PromptFile has the placeholder {{TASK}}, and may
	// have {{TASK_ID}}. The other ways to give a prompt, a branch, a session or an output are
	// refused. OnEvent also gets the work's own warnings, which have no RunID, and Log gets
	// only those and each task's start and end.
	Run   RunOptions
	Tasks TaskOptions
	// Jobs is how many tasks are worked on at once; 1 by default.
	Jobs int

	// These limit one task, each time that it has a turn.
	TaskMaxCost   float64
	TaskMaxTokens int64
	TaskTimeout   time.Duration

	// Review has a second agent approve or reject each task's commits before they land.
	// Reviewer is laid over the first, as [RunOptions.OverrideAgent] does it.
	Review   bool
	Reviewer sdk.AgentSpec

	// Push pushes Into as tasks land, and a task is closed only once the remote has it.
	Push bool
	// PR leaves Into alone, which is then by default the user's branch. Each task lands on a
	// branch of its own, and gets a pull request through gh.
	PR bool

	// Retry is the id of the one task to work on, even if it waits for a person or is done.
	// Note is advice on it, which is kept until it lands.
	Retry, Note string

	// Flags are only recorded, for [LoadWork]. The CLI keeps there what a retry inherits.
	Flags []string

	// Notify is a shell command that the host runs at the end, with a summary on its input.
	Notify string
	// NoPreflight leaves out the look at the agent's login, the disk, and the check on the base.
	NoPreflight bool
	// DryRun only plans: each task that has work left is not started, and its Reason says
	// what would become of it. Nothing is made, and no check is run.
	DryRun bool

	// OnStart is called once the preflight has passed, and OnTask whenever a task's result
	// has changed, which for a new run is before its first event. Only one of these and
	// Run.OnEvent is called at a time.
	OnStart func(WorkResult)
	OnTask  func(TaskResult)

	// config and configuredNotify are set by [Config.WorkOptions].
	config           *Config
	configuredNotify configuredCommand
}

func (o WorkOptions) validate() error {
	switch r := o.Run; {
	case o.Jobs < 1 || o.Jobs > maxJobs:
		return fmt.Errorf("jobs must be from 1 to %d", maxJobs)
	case o.Push && o.PR:
		return errors.New("--pr pushes a branch for each task, and --push one for all: give only one")
	case !isAmount(o.TaskMaxCost) || o.TaskMaxTokens < 0 || o.TaskTimeout < 0:
		return errors.New("task-max-cost, task-max-tokens and task-timeout must be above zero")
	case o.Notify != "" && !isCommand(o.Notify):
		return fmt.Errorf("notify needs a command: text of at most %d KiB; put a longer one in a script", maxCommandBytes>>10)
	case o.Note != "" && o.Retry == "":
		return errors.New("a note is advice on one task: name the task to retry")
	case len(o.Note) > maxNoteBytes || strings.ContainsRune(o.Note, 0):
		return fmt.Errorf("a note must be text of at most %d KiB: put the bulk in the task", maxNoteBytes>>10)
	case r.Prompt != "":
		return errors.New("each task is its own prompt: to word it differently, give a prompt file with {{TASK}} in it")
	case r.Strategy != "" || r.Branch != "" || r.BaseBranch != "":
		return errors.New("each task has a branch of its own: drop the strategy and the branches, and say with --into where the tasks land")
	case r.ResumeSession != "" || r.OutputTag != "" || r.OutputSchema != "" || r.Output.decode != nil:
		return errors.New("a session to resume and structured output are for a single run: drop them")
	}
	return o.Run.validateLimits()
}
