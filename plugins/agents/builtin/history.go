package builtin

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/internal/model"
)

// promptPart is the name of the parts that are the user's own words.
const promptPart = "prompt"

// history is what a session's events add up to.
type history struct {
	// messages alternate, from the user's. They only grow until a compaction, which is
	// what keeps an endpoint's cache and the signatures of thinking valid.
	messages []model.Message
	// open are the last reply's calls that have no result, and started says which have run.
	open    []model.Part
	started map[string]bool
	// dropped is what is remembered of the messages that compaction has removed.
	dropped digest
	state   map[string]json.RawMessage
	turns   int
}

func newHistory() *history {
	return &history{started: map[string]bool{}, state: map[string]json.RawMessage{}}
}

// load returns a session's events, and at least one.
func (a *Agent) load(ctx context.Context, id string) ([]Event, error) {
	events, err := a.options.Storage.Load(ctx, id)
	switch {
	case err != nil:
		return nil, fmt.Errorf("reading the session %s: %w", id, err)
	case len(events) == 0:
		return nil, fmt.Errorf("%s: %w", id, ErrNoSession)
	case events[0].Version > formatVersion:
		return nil, fmt.Errorf("the session %s is of version %d, and this Sandcastle reads up to %d: update it", id, events[0].Version, formatVersion)
	}
	for i, event := range events {
		if event.Seq != i+1 || !event.whole() || i == 0 && event.Kind != KindSession {
			return nil, fmt.Errorf("the session %s is damaged at event %d: cut it off before there, or start another", id, i+1)
		}
	}
	return events, nil
}

func (e Event) whole() bool {
	switch e.Kind {
	case KindReply:
		return e.Reply != nil
	case KindToolCall, KindToolResult:
		return e.Tool != nil
	case KindCompaction:
		return e.Compaction != nil && e.Compaction.Dropped >= 0
	case KindCheckpoint:
		return e.Checkpoint != nil
	case KindRestore:
		return e.To > 0 && e.To < e.Seq
	}
	return true
}

// replay applies the events that no restore has undone.
func replay(events []Event) *history {
	var line []int
	for i := len(events) - 1; i >= 0; i-- {
		if events[i].Kind == KindRestore {
			i = events[i].To
		} else {
			line = append(line, i)
		}
	}
	h := newHistory()
	for _, i := range slices.Backward(line) {
		h.apply(events[i])
	}
	return h
}

func (h *history) apply(event Event) {
	switch event.Kind {
	case KindPrompt:
		h.turns++
		h.add(false, model.Part{Kind: model.Text, Name: promptPart, Text: event.Text})
	case KindReminder:
		h.add(false, model.Part{Kind: model.Text, Text: "<reminder>\n" + event.Text + "\n</reminder>"})
	case KindReply:
		parts := event.Reply.modelParts()
		h.open, h.started = callsOf(parts), map[string]bool{}
		// Endpoints refuse a message that says nothing.
		if h.open != nil || strings.TrimSpace(event.Reply.Text()) != "" {
			h.add(true, parts...)
		}
	case KindToolCall:
		h.started[event.Tool.ID] = true
	case KindToolResult:
		h.open = slices.DeleteFunc(h.open, func(call model.Part) bool { return call.ID == event.Tool.ID })
		h.add(false, model.Part{Kind: model.Result, ID: event.Tool.ID, Text: event.Tool.Output, Failed: event.Tool.Failed})
	case KindCompaction:
		h.compact(*event.Compaction)
	case KindState:
		h.state[event.Text] = event.State
	case KindClear:
		*h = *newHistory()
	}
}

func (h *history) add(fromModel bool, parts ...model.Part) {
	if n := len(h.messages); n == 0 || h.messages[n-1].FromModel != fromModel {
		h.messages = append(h.messages, model.Message{FromModel: fromModel})
	}
	last := &h.messages[len(h.messages)-1]
	last.Parts = append(last.Parts, parts...)
}

func callsOf(parts []model.Part) (calls []model.Part) {
	for _, part := range parts {
		if part.Kind == model.Call {
			calls = append(calls, part)
		}
	}
	return calls
}

// answerOpenCalls gives a result to each call that a crash, a cancellation or a restore
// left without one. None is run again: it may have had its effect.
func (s *Session) answerOpenCalls(ctx context.Context) error {
	var events []Event
	s.mu.Lock()
	for _, call := range s.history.open {
		output := "The turn was stopped before this call ran."
		if s.history.started[call.ID] {
			output = "The turn was stopped while this call ran, so it may have done all, some or none of its work. Check before you repeat it."
		}
		events = append(events, Event{Kind: KindToolResult, Tool: &ToolUse{ID: call.ID, Name: call.Name, Output: output, Failed: true}})
	}
	s.mu.Unlock()
	if events == nil {
		return nil
	}
	return s.record(ctx, events...)
}
