package sdk

import (
	"github.com/sandcastle-go/sandcastle/internal/wire"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// Event is one thing that an agent did: a [Text], [ToolCall], [ToolResult],
// [Usage], [Session] or [Notice]. A Text may be of any length; the other kinds'
// strings are cut to 64 KiB.
type Event interface {
	sendTo(send func(*pb.AgentEvent))
}

// Text is the agent's own words: never its prompt, nor a tool's input or output.
// Completion signals and structured output are sought in these alone.
type Text struct {
	Text string
	// EndsMessage marks the end of one of the agent's messages.
	EndsMessage bool
}

// ToolCall is the agent starting to use a tool.
type ToolCall struct {
	ID, Name string
	// Input is for a person to read: the command, or the file.
	Input string
}

// ToolResult is what came of the ToolCall with the same ID.
type ToolResult struct {
	ID, Output string
	Failed     bool
}

// Usage is what was spent since the iteration's last Usage; the host adds them. One
// below zero corrects an estimate, and never takes the sum below zero.
type Usage struct {
	// InputTokens does not count the cache's.
	InputTokens, OutputTokens         int64
	CacheReadTokens, CacheWriteTokens int64
	// CostUSD is nil if the agent reports no cost.
	CostUSD *float64
}

// Reporting is when an agent emits a [Usage]. The host refuses a limit on what is
// never reported.
type Reporting = pb.Reporting

const (
	// ReportsNever is the default.
	ReportsNever = pb.Reporting_REPORTING_UNSPECIFIED
	// ReportsAtEnd is when the agent's work is done.
	ReportsAtEnd = pb.Reporting_REPORTING_AT_END
	// ReportsLive is after each answer of its model, or sooner.
	ReportsLive = pb.Reporting_REPORTING_LIVE
)

// Session names the agent's own record of the conversation.
type Session struct{ ID string }

// Notice is for the user but is not the agent's words: a line of its standard
// error, say, or news of a retry.
type Notice struct{ Text string }

func (e Text) sendTo(send func(*pb.AgentEvent)) {
	for rest := e.Text; ; {
		n := min(len(rest), wire.Chunk)
		last := n == len(rest)
		send(&pb.AgentEvent{Event: &pb.AgentEvent_Text{Text: &pb.Text{Text: []byte(rest[:n]), EndsMessage: last && e.EndsMessage}}})
		if last {
			return
		}
		rest = rest[n:]
	}
}

func (e ToolCall) sendTo(send func(*pb.AgentEvent)) {
	send(&pb.AgentEvent{Event: &pb.AgentEvent_ToolCall{ToolCall: &pb.ToolCall{Id: clip(e.ID), Name: clip(e.Name), Input: clip(e.Input)}}})
}

func (e ToolResult) sendTo(send func(*pb.AgentEvent)) {
	send(&pb.AgentEvent{Event: &pb.AgentEvent_ToolResult{ToolResult: &pb.ToolResult{Id: clip(e.ID), Output: clip(e.Output), Failed: e.Failed}}})
}

func (e Usage) sendTo(send func(*pb.AgentEvent)) {
	send(&pb.AgentEvent{Event: &pb.AgentEvent_Usage{Usage: &pb.Usage{
		InputTokens: e.InputTokens, OutputTokens: e.OutputTokens,
		CacheReadTokens: e.CacheReadTokens, CacheWriteTokens: e.CacheWriteTokens, CostUsd: e.CostUSD,
	}}})
}

func (e Session) sendTo(send func(*pb.AgentEvent)) {
	send(&pb.AgentEvent{Event: &pb.AgentEvent_Session{Session: &pb.Session{Id: clip(e.ID)}}})
}

func (e Notice) sendTo(send func(*pb.AgentEvent)) {
	send(&pb.AgentEvent{Event: &pb.AgentEvent_Notice{Notice: &pb.Notice{Text: clip(e.Text)}}})
}

func clip(text string) string { return wire.Clip(text, wire.Chunk) }
