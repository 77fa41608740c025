package builtinagent

import (
	"fmt"
	"slices"
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const pulse = 500 * time.Millisecond

// relay tells the host what the agent does.
type relay struct {
	emit func(sdk.Event)
	// shown has the calls that the host has heard of, and that have no result yet.
	shown map[string]bool
	// prompted has the sessions whose turn has begun. Before that they only close an earlier one's calls.
	prompted map[string]bool
}

func newRelay(emit func(sdk.Event)) *relay {
	return &relay{emit: emit, shown: map[string]bool{}, prompted: map[string]bool{}}
}

func (r *relay) hear(e builtin.Event) {
	// A subagent's words are a tool's output, in which no signal counts.
	own := e.Parent == ""
	switch e.Kind {
	case builtin.KindPrompt:
		r.prompted[e.Session] = true
	case builtin.KindText:
		if own {
			r.emit(sdk.Text{Text: e.Text})
		}
	case builtin.KindReply:
		// Words that were cut off go on in the next reply, perhaps in the middle of a tag.
		continued := e.Reply.Stop == builtin.StopCutOff && !slices.ContainsFunc(e.Reply.Parts, func(p builtin.Part) bool { return p.Kind == builtin.PartCall })
		if own && !continued {
			r.emit(sdk.Text{EndsMessage: true})
		}
	case builtin.KindRetry:
		if own {
			r.emit(sdk.Text{EndsMessage: true})
		}
		r.emit(sdk.Notice{Text: e.Text})
	case builtin.KindToolCall, builtin.KindToolResult:
		if !r.prompted[e.Session] {
			return
		}
		key := e.Session + e.Tool.ID
		if !r.shown[key] {
			r.emit(sdk.ToolCall{ID: e.Tool.ID, Name: e.Tool.Name, Input: e.Tool.Input})
		}
		if r.shown[key] = true; e.Kind == builtin.KindToolResult {
			delete(r.shown, key)
			r.emit(sdk.ToolResult{ID: e.Tool.ID, Output: e.Tool.Output, Failed: e.Tool.Failed})
		}
	case builtin.KindUsage:
		u := e.Usage
		r.emit(sdk.Usage{InputTokens: u.InputTokens, OutputTokens: u.OutputTokens, CacheReadTokens: u.CacheReadTokens, CacheWriteTokens: u.CacheWriteTokens})
	case builtin.KindCompaction:
		r.emit(sdk.Notice{Text: fmt.Sprintf("compacted the conversation from about %d tokens to %d", e.Compaction.TokensBefore, e.Compaction.TokensAfter)})
	case builtin.KindNotice:
		r.emit(sdk.Notice{Text: e.Text})
	}
}

// keepAlive holds off the host's idle timeout, which is for agents that may hang unseen.
// Here a model that thinks and a command that is silent each have a limit of their own.
func keepAlive(emit func(sdk.Event)) (stop func()) {
	done, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for ticks := time.Tick(pulse); ; {
			select {
			case <-ticks:
				emit(sdk.Text{})
			case <-done:
				return
			}
		}
	}()
	return func() {
		close(done)
		<-stopped
	}
}
