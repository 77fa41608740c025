// Package model speaks to a language model over Anthropic's Messages protocol or
// OpenAI's Chat Completions, and hides which.
package model

import (
	"encoding/json"
	"strings"
)

// PartKind is what a [Part] holds.
type PartKind string

// The kinds of part.
const (
	Text     PartKind = "text"
	Thinking PartKind = "thinking"
	// Redacted is thinking that only the endpoint can read.
	Redacted PartKind = "redacted-thinking"
	Call     PartKind = "call"
	Result   PartKind = "result"
)

// Part is one piece of a message.
type Part struct {
	Kind PartKind
	// Text is the words, the thought, a call's arguments as the model wrote them, or a result.
	Text string
	// ID joins a call to its result.
	ID string
	// Name is a call's tool, or the field in which a thought came over Chat Completions.
	Name string
	// Seal is opaque, and the endpoint wants it back as it was.
	Seal   string
	Failed bool
}

// IsThought says whether a part is thinking of either kind.
func IsThought(p Part) bool { return p.Kind == Thinking || p.Kind == Redacted }

// Arguments returns a call's arguments, or nil unless they are a JSON object.
func Arguments(p Part) json.RawMessage {
	text := strings.TrimSpace(p.Text)
	if text == "" {
		text = "{}"
	}
	if text[0] != '{' || !json.Valid([]byte(text)) {
		return nil
	}
	return json.RawMessage(text)
}

// replayable are arguments that an endpoint takes back: most parse those of
// earlier calls, and would refuse every later request over a malformed one.
func (p Part) replayable() json.RawMessage {
	if arguments := Arguments(p); arguments != nil {
		return arguments
	}
	return json.RawMessage("{}")
}

// Message is what one side said. In the user's, results come before words.
type Message struct {
	FromModel bool
	Parts     []Part
}

// Tool is a tool as the model is told of it.
type Tool struct {
	Name, Description string
	Schema            json.RawMessage
}

// Request is a conversation that awaits a reply.
type Request struct {
	// Session helps an endpoint to find its cache.
	Session  string
	System   string
	Tools    []Tool
	Messages []Message
}

// Stop is why a reply ended.
type Stop string

// The reasons for which a reply ends.
const (
	Finished Stop = "finished"
	CutOff   Stop = "cut-off"
	Refused  Stop = "refused"
)

// Reply is the model's whole answer to one request.
type Reply struct {
	Parts []Part
	Stop  Stop
	// Usage takes in the attempts that failed on the way.
	Usage Usage
	// PromptTokens is the request's size as the endpoint counted it, or 0.
	PromptTokens int64
}

// Text joins the reply's words.
func (r Reply) Text() string {
	var words strings.Builder
	for _, part := range r.Parts {
		if part.Kind == Text {
			words.WriteString(part.Text)
		}
	}
	return words.String()
}

// Usage counts tokens.
type Usage struct {
	// InputTokens does not count the cache's.
	InputTokens      int64
	OutputTokens     int64
	CacheReadTokens  int64
	CacheWriteTokens int64
}

// Plus returns the sum.
func (u Usage) Plus(v Usage) Usage {
	return Usage{
		u.InputTokens + v.InputTokens, u.OutputTokens + v.OutputTokens,
		u.CacheReadTokens + v.CacheReadTokens, u.CacheWriteTokens + v.CacheWriteTokens,
	}
}

// Listener follows a reply as it arrives. After Retry, what came before is void.
type Listener struct {
	Text, Thinking, Retry func(string)
}

// draft is a part that is still arriving.
type draft struct {
	Part
	text strings.Builder
}

func finish(drafts []*draft) []Part {
	parts := []Part{}
	for _, d := range drafts {
		d.Text = d.text.String()
		if d.Kind == Call || d.Text != "" || d.Seal != "" {
			parts = append(parts, d.Part)
		}
	}
	return parts
}

func blank(text string) bool { return strings.TrimSpace(text) == "" }

func (l Listener) hear(kind PartKind, text string) {
	switch {
	case text == "":
	case kind == Text:
		l.Text(text)
	case kind == Thinking:
		l.Thinking(text)
	}
}
