package builtin

import "github.com/sandcastle-go/sandcastle/plugins/agents/builtin/internal/model"

// Reply is one answer of the model's.
type Reply struct {
	Parts []Part `json:"parts"`
	Stop  Stop   `json:"stop"`
	// Usage takes in the attempts that failed on the way.
	Usage Usage `json:"usage"`
}

// Text joins the reply's words.
func (r Reply) Text() string { return model.Reply{Parts: r.modelParts()}.Text() }

// Stop is why a [Reply] ended.
type Stop string

// A reply ends by itself, at the limit on its tokens, or because the model would not go on.
const (
	StopFinished Stop = "finished"
	StopCutOff   Stop = "cut-off"
	StopRefused  Stop = "refused"
)

// Part is one piece of a [Reply].
type Part struct {
	Kind PartKind `json:"kind"`
	// Text is the words, the thought, or a call's arguments as the model wrote them.
	Text string `json:"text,omitempty"`
	// ID joins a call to its [ToolUse].
	ID string `json:"id,omitempty"`
	// Name is a call's tool, or the field in which a thought came over Chat Completions.
	Name string `json:"name,omitempty"`
	// Seal is opaque, and the endpoint wants it back as it was.
	Seal string `json:"seal,omitempty"`
}

// PartKind is what a [Part] holds.
type PartKind string

// The kinds of [Part]. Redacted thinking is for the endpoint alone to read.
const (
	PartText             PartKind = "text"
	PartThinking         PartKind = "thinking"
	PartRedactedThinking PartKind = "redacted-thinking"
	PartCall             PartKind = "call"
)

// Usage counts tokens, each once.
type Usage struct {
	// InputTokens does not count the cache's.
	InputTokens      int64 `json:"inputTokens"`
	OutputTokens     int64 `json:"outputTokens"`
	CacheReadTokens  int64 `json:"cacheReadTokens"`
	CacheWriteTokens int64 `json:"cacheWriteTokens"`
}

func replyOf(from model.Reply) *Reply {
	reply := &Reply{Parts: make([]Part, len(from.Parts)), Stop: Stop(from.Stop), Usage: Usage(from.Usage)}
	for i, p := range from.Parts {
		reply.Parts[i] = Part{Kind: PartKind(p.Kind), Text: p.Text, ID: p.ID, Name: p.Name, Seal: p.Seal}
	}
	return reply
}

func (r Reply) modelParts() []model.Part {
	parts := make([]model.Part, len(r.Parts))
	for i, p := range r.Parts {
		parts[i] = model.Part{Kind: model.PartKind(p.Kind), Text: p.Text, ID: p.ID, Name: p.Name, Seal: p.Seal}
	}
	return parts
}
