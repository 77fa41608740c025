package builtin

import (
	"encoding/json"
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/checkpoint"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/tools"
)

// formatVersion is that of a stored session.
const formatVersion = 1

// Kind is what an [Event] reports, and says which of its fields are set.
type Kind string

// These kinds are stored, and a session is made from them alone.
const (
	// KindSession starts a session, with its Version, and a subagent's Parent.
	KindSession Kind = "session"
	// KindPrompt starts a turn with its Text, and KindReminder is Text that the agent adds.
	KindPrompt   Kind = "prompt"
	KindReminder Kind = "reminder"
	KindReply    Kind = "reply"
	KindDecision Kind = "decision"
	// KindToolCall is a Tool about to run. KindToolResult comes for each call, run or not.
	KindToolCall   Kind = "tool-call"
	KindToolResult Kind = "tool-result"
	// KindTurnEnd has a Result, and an Error if the turn failed.
	KindTurnEnd    Kind = "turn-end"
	KindCompaction Kind = "compaction"
	KindCheckpoint Kind = "checkpoint"
	// KindRestore takes the session back to where it was at the event numbered To. Its
	// Checkpoint is nil if only a prompt that could not fit was taken back.
	KindRestore Kind = "restore"
	KindClear   Kind = "clear"
	// KindState is a feature's own State, with its name in Text.
	KindState Kind = "state"
	// KindSpill has an oversized Text. Only a [Storage] sees it, in a log of its own.
	KindSpill Kind = "spill"
)

// These kinds are only for subscribers, and have no Seq.
const (
	// KindText and KindThinking are the next piece of Text of a reply.
	KindText     Kind = "text"
	KindThinking Kind = "thinking"
	// KindRetry voids the pieces since the last reply. Its Text says why.
	KindRetry  Kind = "retry"
	KindUsage  Kind = "usage"
	KindNotice Kind = "notice"
	// KindSandbox is a file or a command in the Sandbox, and belongs to no session.
	KindSandbox Kind = "sandbox"
)

// Event is one thing that happened. What it points to is shared, and must not be changed.
type Event struct {
	// Seq counts a session's stored events from 1.
	Seq     int       `json:"seq,omitempty"`
	Session string    `json:"session,omitempty"`
	Kind    Kind      `json:"kind"`
	Time    time.Time `json:"time"`
	Version int       `json:"version,omitempty"`
	// Parent is the session that started this one, in each event of a subagent's.
	Parent string `json:"parent,omitempty"`

	Text       string                 `json:"text,omitempty"`
	Reply      *Reply                 `json:"reply,omitempty"`
	Tool       *ToolUse               `json:"tool,omitempty"`
	Decision   *Decision              `json:"decision,omitempty"`
	Result     *Result                `json:"result,omitempty"`
	Error      string                 `json:"error,omitempty"`
	Usage      *Usage                 `json:"usage,omitempty"`
	Compaction *Compaction            `json:"compaction,omitempty"`
	Checkpoint *checkpoint.Checkpoint `json:"checkpoint,omitempty"`
	To         int                    `json:"to,omitempty"`
	State      json.RawMessage        `json:"state,omitempty"`
	Sandbox    *tools.Event           `json:"sandbox,omitempty"`
}

// ToolUse is a call of a tool, with its Input, or what came of it.
type ToolUse struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Input is for a person to read: the command, the path, or else the start of the
	// arguments. Those are whole in the [Reply].
	Input string `json:"input,omitempty"`
	// Output is what the model is told.
	Output string `json:"output,omitempty"`
	Failed bool   `json:"failed,omitempty"`
}

// Result is what came of a turn.
type Result struct {
	// Text is the model's last words.
	Text string `json:"text"`
	// Answer fits [Options.AnswerSchema], if there is one.
	Answer json.RawMessage `json:"answer,omitempty"`
	Usage  Usage           `json:"usage"`
	// Steps counts the model's replies.
	Steps int `json:"steps"`
}
