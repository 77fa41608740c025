// Package event has the facts that a run reports as it goes. Everything that is
// shown or logged about a run is made from them.
package event

import "time"

// Event is one fact about a run. Kind says which of the other fields are set.
// Later versions may add kinds, which a consumer should skip. No event holds the
// value of a secret.
type Event struct {
	Time  time.Time `json:"time"`
	RunID string    `json:"runId"`
	// Iteration counts from 1, and is 0 outside the iterations.
	Iteration int  `json:"iteration,omitempty"`
	Kind      Kind `json:"kind"`

	Text    string   `json:"text,omitempty"`
	Start   *Start   `json:"start,omitempty"`
	Phase   Phase    `json:"phase,omitempty"`
	Tool    *Tool    `json:"tool,omitempty"`
	Usage   *Usage   `json:"usage,omitempty"`
	Commits []string `json:"commits,omitempty"`
	Sync    *Sync    `json:"sync,omitempty"`
	Check   *Check   `json:"check,omitempty"`
	Host    *Host    `json:"host,omitempty"`
	End     *End     `json:"end,omitempty"`
}

// Kind is the type of an event.
type Kind string

const (
	// KindStart is a run's first event. It has Start.
	KindStart Kind = "start"
	// KindPhase has the Phase that the run has entered, and may have Text about it.
	KindPhase Kind = "phase"
	// KindText has the agent's own words in Text. They may stop in the middle of a
	// line, but not of a character.
	KindText Kind = "text"
	// KindToolCall has a Tool with its name and input.
	KindToolCall Kind = "tool-call"
	// KindToolResult has a Tool with its output.
	KindToolResult Kind = "tool-result"
	// KindUsage has the Usage since the last such event.
	KindUsage Kind = "usage"
	// KindSession has the id of the agent's session in Text.
	KindSession Kind = "session"
	// KindNotice has Text from a provider or a hook, such as its standard error.
	KindNotice Kind = "notice"
	// KindWarning has Text about something that the user should look at.
	KindWarning Kind = "warning"
	// KindCommits has the Commits that have just reached the host, oldest first.
	KindCommits Kind = "commits"
	// KindSync has how far a Sync with an isolated sandbox has come.
	KindSync Kind = "sync"
	// KindCheck has the verdict of a Check.
	KindCheck Kind = "check"
	// KindNetwork has the Host that the sandbox has just been let reach, or refused.
	KindNetwork Kind = "network"
	// KindEnd is a run's last event. It has End.
	KindEnd Kind = "end"
)

// Phase is a stage of a run.
type Phase string

// The phases, in the order in which they first occur.
const (
	PhaseWorktree Phase = "worktree"
	PhaseCopy     Phase = "copy"
	PhaseHook     Phase = "hook"
	PhaseSandbox  Phase = "sandbox"
	PhaseSync     Phase = "sync"
	PhasePrompt   Phase = "prompt"
	PhaseAgent    Phase = "agent"
	// PhaseTerminal lasts while an agent or a shell has the user's terminal.
	PhaseTerminal Phase = "terminal"
	PhaseCollect  Phase = "collect"
	PhaseWait     Phase = "wait"
	PhaseCleanUp  Phase = "clean-up"
	PhaseMerge    Phase = "merge"
	PhaseCheck    Phase = "check"
	// PhaseMend is a failed check or a conflict on its way back to the agent.
	PhaseMend Phase = "mend"
)

// StrategyMerge is the Strategy in the Start of a merge of a branch that exists.
const StrategyMerge = "merge"

// Start describes a run. The life of a kept worktree or sandbox is recorded as a
// run too, which has no Agent.
type Start struct {
	Name          string `json:"name,omitempty"`
	Agent         string `json:"agent"`
	Sandbox       string `json:"sandbox"`
	Strategy      string `json:"strategy"`
	SourceBranch  string `json:"sourceBranch"`
	TargetBranch  string `json:"targetBranch"`
	MaxIterations int    `json:"maxIterations"`
	LogFilePath   string `json:"logFilePath"`
}

// Tool is one use of a tool by the agent. A call and its result have the same ID.
type Tool struct {
	ID     string `json:"id,omitempty"`
	Name   string `json:"name,omitempty"`
	Input  string `json:"input,omitempty"`
	Output string `json:"output,omitempty"`
	Failed bool   `json:"failed,omitempty"`
}

// Sync is the moving of files to or from a sandbox that shares none with the host.
type Sync struct {
	// Out is set if they come from the sandbox.
	Out bool `json:"out"`
	// Bytes have travelled so far, both ways together.
	Bytes int64 `json:"bytes"`
	Done  bool  `json:"done"`
}

// Check is what came of checking a commit.
type Check struct {
	Command string `json:"command"`
	Commit  string `json:"commit"`
	Passed  bool   `json:"passed"`
	// Reason says what failed: the command, a hook before it, or the time limit.
	Reason string `json:"reason,omitempty"`
	// Output is the last 16 KiB of what that printed.
	Output string `json:"output"`
}

// End is how a run ended, in the words of its result.
type End struct {
	Status string `json:"status"`
	Merge  string `json:"merge,omitempty"`
	Branch string `json:"branch,omitempty"`
	Error  string `json:"error,omitempty"`
}

// Usage is what an agent has spent.
type Usage struct {
	// InputTokens does not count the cache's.
	InputTokens      int64 `json:"inputTokens"`
	OutputTokens     int64 `json:"outputTokens"`
	CacheReadTokens  int64 `json:"cacheReadTokens"`
	CacheWriteTokens int64 `json:"cacheWriteTokens"`
	// CostUSD is nil if the agent reports no cost.
	CostUSD *float64 `json:"costUsd,omitempty"`
}

// Plus returns the sum of two usages.
func (u Usage) Plus(more Usage) Usage {
	u.InputTokens += more.InputTokens
	u.OutputTokens += more.OutputTokens
	u.CacheReadTokens += more.CacheReadTokens
	u.CacheWriteTokens += more.CacheWriteTokens
	if u.CostUSD == nil {
		u.CostUSD = more.CostUSD
	} else if more.CostUSD != nil {
		u.CostUSD = new(*u.CostUSD + *more.CostUSD)
	}
	return u
}

// Tokens is the number of tokens of all kinds.
func (u Usage) Tokens() int64 {
	return u.InputTokens + u.OutputTokens + u.CacheReadTokens + u.CacheWriteTokens
}
