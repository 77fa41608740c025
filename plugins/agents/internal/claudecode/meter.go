package claudecode

import (
	"encoding/json"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/cliagent"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// Bounds on what a meter remembers and reads. Past them the live count may be
// off until the next result.
const (
	maxMessages   = 4096
	maxMessageID  = 256
	maxModelUsage = 64 << 10
)

type tokens struct {
	Input      int64 `json:"input_tokens"`
	Output     int64 `json:"output_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
}

func (t tokens) plus(u tokens) tokens {
	return tokens{t.Input + u.Input, t.Output + u.Output, t.CacheRead + u.CacheRead, t.CacheWrite + u.CacheWrite}
}

func (t tokens) minus(u tokens) tokens {
	return tokens{t.Input - u.Input, t.Output - u.Output, t.CacheRead - u.CacheRead, t.CacheWrite - u.CacheWrite}
}

func (t tokens) atLeast(u tokens) tokens {
	return tokens{max(t.Input, u.Input), max(t.Output, u.Output), max(t.CacheRead, u.CacheRead), max(t.CacheWrite, u.CacheWrite)}
}

// meter turns the CLI's overlapping counts into differences. Messages give a live
// estimate, and each result corrects the sum to the CLI's own total.
type meter struct {
	// earlier is what the totals of a resumed session start from.
	earlier totals

	reported     tokens
	reportedCost float64

	messages  map[string]tokens // what has been reported of each
	streaming string            // the message that stream events belong to
	turns     tokens            // the sum of the results' `usage`
}

// message counts a message once, though it is repeated for each of its blocks.
func (m *meter) message(id string, seen tokens) sdk.Usage {
	if m.messages == nil || len(m.messages) >= maxMessages {
		m.messages = map[string]tokens{}
	}
	if len(id) > maxMessageID {
		return sdk.Usage{}
	}
	before := m.messages[id]
	m.messages[id] = before.atLeast(seen)
	return m.advanceTo(m.reported.plus(m.messages[id].minus(before)))
}

func (m *meter) streamed(l *line) sdk.Usage {
	switch {
	case l.Parent != "":
	case l.Event.Type == "message_start":
		m.streaming = l.Event.Message.ID
		return m.message(m.streaming, l.Event.Message.Usage)
	case l.Event.Type == "message_delta":
		return m.message(m.streaming, l.Event.Usage)
	}
	return sdk.Usage{}
}

// result settles the count. There is a result for each turn: its `usage` is the
// main agent's in that turn, while `modelUsage` and the cost are running totals
// that take in subagents.
func (m *meter) result(l *line) sdk.Usage {
	m.turns = m.turns.plus(l.Usage)
	var usage sdk.Usage
	// A result that follows a crash may know of no tokens at all.
	if total := m.turns.atLeast(ofAllModels(l.ModelUsage).minus(ofAllModels(m.earlier.ModelUsage))); total != (tokens{}) {
		usage = m.advanceTo(total)
	}
	if l.CostUSD != nil && *l.CostUSD > max(m.reportedCost, m.earlier.CostUSD) {
		usage.CostUSD = new(*l.CostUSD - max(m.reportedCost, m.earlier.CostUSD))
		m.reportedCost = *l.CostUSD
	}
	return usage
}

func (m *meter) advanceTo(total tokens) sdk.Usage {
	step := total.minus(m.reported)
	m.reported = total
	return sdk.Usage{InputTokens: step.Input, OutputTokens: step.Output, CacheReadTokens: step.CacheRead, CacheWriteTokens: step.CacheWrite}
}

func ofAllModels(modelUsage json.RawMessage) tokens {
	var models map[string]struct {
		Input      int64 `json:"inputTokens"`
		Output     int64 `json:"outputTokens"`
		CacheRead  int64 `json:"cacheReadInputTokens"`
		CacheWrite int64 `json:"cacheCreationInputTokens"`
	}
	var total tokens
	if len(modelUsage) <= maxModelUsage && cliagent.Readable(json.Unmarshal(modelUsage, &models)) {
		for _, model := range models {
			total = total.plus(tokens(model))
		}
	}
	return total
}
