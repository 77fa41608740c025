package claudecode

import (
	"bytes"
	"encoding/json"
	"iter"
	"strings"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/cliagent"
)

// line is what is read of a line of the CLI's stream, whatever its type.
type line struct {
	Type      string `json:"type"`
	Subtype   string `json:"subtype"`
	SessionID string `json:"session_id"`
	// Parent is set in what a subagent does.
	Parent string `json:"parent_tool_use_id"`

	// Types assistant and user.
	Message    message `json:"message"`
	IsAPIError bool    `json:"is_api_error_message"`

	// Type stream_event.
	Event struct {
		Type    string  `json:"type"`
		Message message `json:"message"`
		Usage   tokens  `json:"usage"`
	} `json:"event"`

	// Subtype api_retry. An API error's message has ErrorKind too.
	Attempt      int    `json:"attempt"`
	MaxRetries   int    `json:"max_retries"`
	RetryDelayMS int32  `json:"retry_delay_ms"`
	RetryStatus  int    `json:"error_status"`
	ErrorKind    string `json:"error"`

	// Type rate_limit_event.
	RateLimit struct {
		Status   string `json:"status"`
		ResetsAt uint32 `json:"resetsAt"`
	} `json:"rate_limit_info"`

	// Type result. Its subtype says "success" even of a failure.
	IsError    bool            `json:"is_error"`
	Result     string          `json:"result"`
	Errors     [8]string       `json:"errors"`
	APIStatus  int             `json:"api_error_status"`
	Usage      tokens          `json:"usage"`
	ModelUsage json.RawMessage `json:"modelUsage"`
	CostUSD    *float64        `json:"total_cost_usd"`
}

type message struct {
	ID      string  `json:"id"`
	Model   string  `json:"model"`
	Content content `json:"content"`
	Usage   tokens  `json:"usage"`
}

type block struct {
	Type string `json:"type"`
	Text string `json:"text"`

	// Type tool_use.
	ID    string          `json:"id"`
	Name  string          `json:"name"`
	Input json.RawMessage `json:"input"`

	// Type tool_result.
	ToolUseID string  `json:"tool_use_id"`
	Content   content `json:"content"`
	IsError   bool    `json:"is_error"`
}

// content is a string or a list of blocks, still as JSON.
type content struct{ json.RawMessage }

// blocks decodes one at a time: a list of them can be a hundred times the size of its JSON.
func (c content) blocks() iter.Seq[block] {
	return func(yield func(block) bool) {
		decoder := json.NewDecoder(bytes.NewReader(c.RawMessage))
		first, _ := decoder.Token() // Empty content has no blocks.
		if text, ok := first.(string); ok {
			yield(block{Type: "text", Text: text})
			return
		}
		for first == json.Delim('[') && decoder.More() {
			var b block
			if !cliagent.Readable(decoder.Decode(&b)) || !yield(b) {
				return
			}
		}
	}
}

// text is the content for a person, with the likes of an image only named.
func (c content) text() string {
	var text strings.Builder
	for b := range c.blocks() {
		if text.Len() > 0 {
			text.WriteByte('\n')
		}
		if b.Type == "text" {
			text.WriteString(b.Text)
		} else {
			text.WriteString("[" + b.Type + "]")
		}
	}
	return text.String()
}
