package builtin

import (
	"context"
	"slices"

	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/internal/model"
)

// leastRoom is what compaction leaves a conversation at the least, in bytes.
const leastRoom = 1500

const (
	compactedOnRequest   = "manual"
	compactedForBudget   = "budget"
	compactedForOverflow = "overflow"
	compactedForThinking = "thinking"
)

// Compaction is how a conversation was made smaller. The same conversation and room
// always give the same, and no model is asked.
type Compaction struct {
	// Reason is "manual", "budget", "overflow", or "thinking" if the endpoint would not take
	// the model's earlier thinking back and only that was removed.
	Reason string `json:"reason"`
	// Dropped counts the oldest messages, which the Summary replaces.
	Dropped int    `json:"dropped,omitempty"`
	Summary string `json:"summary,omitempty"`
	// Shortened has the new text of results that stay, by their call's id.
	Shortened map[string]string `json:"shortened,omitempty"`
	// TokensBefore and TokensAfter are estimates of the whole request.
	TokensBefore int `json:"tokensBefore"`
	TokensAfter  int `json:"tokensAfter"`
}

// Compact replaces the older half of the conversation with a summary, even if
// [FeatureCompaction] is off. It returns nil if there is too little to gain by that.
func (s *Session) Compact(ctx context.Context) (done *Compaction, err error) {
	err = s.alone(ctx, func(ctx context.Context) error {
		if err := s.answerOpenCalls(ctx); err != nil {
			return err
		}
		done, err = s.compact(ctx, compactedOnRequest, min(s.requestSize(), s.gauge.limit()))
		return err
	})
	return done, err
}

// compact gives the conversation half of what a request of that size leaves it. Each
// compaction costs the endpoint's cache, so there are few and they go far.
func (s *Session) compact(ctx context.Context, reason string, size int) (*Compaction, error) {
	room := max(leastRoom, (size-s.size())/2)
	s.mu.Lock()
	trial := history{messages: s.history.messages, dropped: s.history.dropped}
	s.mu.Unlock()
	before := sizeOf(trial.messages...)
	if before <= room {
		return nil, nil
	}
	c := &Compaction{Reason: reason}
	err := s.chooseTail(ctx, c, trial.messages, room/3*2)
	if err == nil && c.Dropped > 0 {
		c.Summary, err = s.summarize(ctx, trial.dropped.with(trial.messages, c.Dropped), room/3)
	}
	trial.compact(*c)
	after := sizeOf(trial.messages...)
	if err != nil || after >= before {
		return nil, err
	}
	c.TokensBefore, c.TokensAfter = s.gauge.tokens(s.size()+before), s.gauge.tokens(s.size()+after)
	events := []Event{{Kind: KindCompaction, Compaction: c}}
	if reason != compactedOnRequest {
		events = append(events, s.reminders()...)
	}
	return c, s.record(ctx, events...)
}

// chooseTail keeps as many of the latest messages as fit, and never parts a call from its result.
func (s *Session) chooseTail(ctx context.Context, c *Compaction, messages []model.Message, room int) (err error) {
	c.Dropped = len(messages)
	for i, size := len(messages)-1, 0; i > 0; i-- {
		if size += sizeOf(messages[i]); size > room {
			break
		} else if messages[i].FromModel {
			c.Dropped = i
		}
	}
	last := messages[len(messages)-1]
	if c.Dropped < len(messages) || last.FromModel {
		return nil
	}
	// The model has yet to read the last message: a prompt stays whole, and results share the room.
	results := slices.DeleteFunc(slices.Clone(last.Parts), func(part model.Part) bool { return part.Kind != model.Result })
	if len(results) == 0 || len(messages) < 2 {
		c.Dropped--
		return nil
	}
	room -= sizeOf(withoutThinking(messages[len(messages)-2], false), last)
	for _, result := range results {
		room += len(result.Text)
	}
	share := room / len(results)
	if share < noteBytes {
		return nil
	}
	c.Dropped, c.Shortened = len(messages)-2, map[string]string{}
	for _, result := range results {
		if len(result.Text) > share && err == nil {
			c.Shortened[result.ID], err = s.fit(ctx, result.Text, share)
		}
	}
	return err
}

// forgetThinking returns nil if there is none to forget.
func (s *Session) forgetThinking(ctx context.Context) (*Compaction, error) {
	trial := history{messages: s.messages()}
	c := &Compaction{Reason: compactedForThinking}
	trial.compact(*c)
	before, after := s.requestSize(), s.size()+sizeOf(trial.messages...)
	if after == before {
		return nil, nil
	}
	c.TokensBefore, c.TokensAfter = s.gauge.tokens(before), s.gauge.tokens(after)
	return c, s.record(ctx, Event{Kind: KindCompaction, Compaction: c})
}

// compact leaves the messages that it replaces as they are.
func (h *history) compact(c Compaction) {
	n := min(c.Dropped, len(h.messages))
	kept := h.messages[n:]
	h.dropped, h.messages = h.dropped.with(h.messages, n), nil
	if c.Summary != "" {
		h.add(false, model.Part{Kind: model.Text, Text: c.Summary})
	}
	for _, message := range kept {
		message = withoutThinking(message, c.Reason == compactedForThinking)
		for i, part := range message.Parts {
			if text, ok := c.Shortened[part.ID]; ok && part.Kind == model.Result {
				message.Parts[i].Text = text
			}
		}
		h.add(message.FromModel, message.Parts...)
	}
}

// withoutThinking copies a message. Sealed thinking always goes, since its seal covers all
// that came before it. Servers that send it unsealed may insist on having it back.
func withoutThinking(message model.Message, unsealedToo bool) model.Message {
	message.Parts = slices.DeleteFunc(slices.Clone(message.Parts), func(part model.Part) bool {
		return model.IsThought(part) && (unsealedToo || part.Seal != "")
	})
	return message
}
