package core

import (
	"math"

	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/core/internal/completion"
	"github.com/sandcastle-go/sandcastle/core/internal/output"
	"github.com/sandcastle-go/sandcastle/core/internal/redact"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// listener follows one invocation of the agent.
type listener struct {
	log     *runLog
	clock   *agentClock
	meter   *meter
	signals *completion.Detector
	// output is nil unless structured output is wanted.
	output *output.Extractor
	words  *redact.Stream
}

func newListener(r *request, log *runLog, prompt string, clock *agentClock) *listener {
	l := &listener{log: log, clock: clock, meter: newMeter(r), signals: completion.NewDetector(r.CompletionSignal, prompt), words: log.redactor().Stream()}
	if r.job.output != nil {
		l.output = r.job.output.NewExtractor()
	}
	return l
}

func (l *listener) hear(e *pb.AgentEvent) {
	l.clock.hold()
	log := l.log
	iteration := &log.result.Iterations[len(log.result.Iterations)-1]
	switch e := e.GetEvent().(type) {
	case *pb.AgentEvent_Text:
		text := string(e.Text.GetText())
		l.signals.Write(text)
		l.say(l.words.Write(text))
		if e.Text.GetEndsMessage() {
			l.endMessage()
		}
	case *pb.AgentEvent_ToolCall:
		call := e.ToolCall
		log.record(event.Event{Kind: event.KindToolCall, Tool: &event.Tool{ID: call.GetId(), Name: call.GetName(), Input: call.GetInput()}})
	case *pb.AgentEvent_ToolResult:
		result := e.ToolResult
		log.record(event.Event{Kind: event.KindToolResult, Tool: &event.Tool{ID: result.GetId(), Output: result.GetOutput(), Failed: result.GetFailed()}})
	case *pb.AgentEvent_Usage:
		usage := l.meter.count(usageOf(e.Usage))
		iteration.Usage = iteration.Usage.Plus(usage)
		log.record(event.Event{Kind: event.KindUsage, Usage: &usage})
	case *pb.AgentEvent_Session:
		iteration.SessionID = log.redact(e.Session.GetId())
		log.record(event.Event{Kind: event.KindSession, Text: iteration.SessionID})
	case *pb.AgentEvent_Notice:
		log.notice(e.Notice.GetText())
	}
	_, signalled := l.signals.Signal()
	l.clock.resume(signalled)
}

func (l *listener) say(text string) {
	if l.output != nil {
		l.output.Write(text)
	}
	l.log.say(text)
}

func (l *listener) endMessage() {
	l.signals.EndMessage()
	l.say(l.words.Flush())
	l.log.endMessage()
}

func usageOf(u *pb.Usage) event.Usage {
	usage := event.Usage{
		InputTokens: u.GetInputTokens(), OutputTokens: u.GetOutputTokens(),
		CacheReadTokens: u.GetCacheReadTokens(), CacheWriteTokens: u.GetCacheWriteTokens(),
	}
	// JSON has no way to write NaN or infinity, and neither passes this test.
	if cost := u.GetCostUsd(); u.CostUsd != nil && math.Abs(cost) < math.MaxFloat32 {
		usage.CostUSD = &cost
	}
	return usage
}
