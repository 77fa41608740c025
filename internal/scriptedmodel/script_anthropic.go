package scriptedmodel

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
)

const statusOverloaded = 529

type anthropicRequest struct {
	Model    string `json:"model"`
	Stream   bool   `json:"stream"`
	Messages []struct {
		Role    string          `json:"role"`
		Content json.RawMessage `json:"content"`
	} `json:"messages"`
	Tools []struct {
		Name string `json:"name"`
	} `json:"tools"`
}

// place counts the model's replies so far, and its calls since it last only spoke.
func (r anthropicRequest) place() (replies, calls int) {
	for _, message := range r.Messages {
		if message.Role != "assistant" {
			continue
		}
		replies++
		if calls++; !bytes.Contains(message.Content, []byte(`"tool_use"`)) {
			calls = 0
		}
	}
	return replies, calls
}

// tool gives the agent's spelling of a tool's name, or "" if the request does not
// offer it, as one for a title does not.
func (r anthropicRequest) tool(name string) string {
	for _, tool := range r.Tools {
		if strings.EqualFold(tool.Name, name) {
			return tool.Name
		}
	}
	return ""
}

func (r anthropicRequest) opensWith(prompt string) bool {
	return len(r.Messages) > 0 && bytes.Contains(r.Messages[0].Content, []byte(prompt))
}

// anthropicReply is a message of one block. Its fields are JSON.
type anthropicReply struct {
	whole      string // the block
	start      string // the block as a stream opens it
	delta      string // what a stream then adds
	stopReason string
}

func (m *model) serveAnthropic(w http.ResponseWriter, r *http.Request) {
	request, words := admit[anthropicRequest](m, w, r, m.failAnthropic)
	if request == nil {
		return
	}
	reply := m.replyAnthropic(request, words)
	message := func(content, stopReason string, output int) string {
		return fmt.Sprintf(`{"id":%s,"type":"message","role":"assistant","model":%s,"content":[%s],"stop_reason":%s,`+
			`"usage":{"input_tokens":%d,"output_tokens":%d,"cache_read_input_tokens":%d,"cache_creation_input_tokens":%d}}`,
			quote(newID("msg")), quote(request.Model), content, stopReason, InputTokens, output, CacheReadTokens, CacheWriteTokens)
	}
	if !request.Stream {
		sendJSON(w, http.StatusOK, message(reply.whole, reply.stopReason, OutputTokens))
		return
	}
	// Like the real API, a stream gives the output's size only at its end.
	sendEvent(w, "message_start", `,"message":`+message("", "null", 1))
	sendEvent(w, "content_block_start", `,"index":0,"content_block":`+reply.start)
	sendEvent(w, "content_block_delta", `,"index":0,"delta":`+reply.delta)
	sendEvent(w, "content_block_stop", `,"index":0`)
	sendEvent(w, "message_delta", fmt.Sprintf(`,"delta":{"stop_reason":%s},"usage":{"output_tokens":%d}`, reply.stopReason, OutputTokens))
	sendEvent(w, "message_stop", "")
}

func (m *model) replyAnthropic(request *anthropicRequest, words string) anthropicReply {
	replies, calls := request.place()
	shell, subagent := request.tool("bash"), request.tool("agent")
	delegating := m.Delegate != "" && !request.opensWith(m.Delegate)
	if tool := request.tool(m.Call.Name); tool != "" {
		if calls--; calls < 0 {
			return callAnthropic(tool, m.Call.Arguments)
		}
	}
	switch {
	case delegating && replies == 0 && subagent != "":
		return callAnthropic(subagent, `{"description":"Delegate","subagent_type":"general-purpose","prompt":`+quote(m.Delegate)+`}`)
	case !delegating && calls < len(m.Commands) && shell != "":
		return callAnthropic(shell, `{"command":`+quote(m.Commands[calls])+`}`)
	}
	return anthropicReply{
		whole:      `{"type":"text","text":` + quote(words) + `}`,
		start:      `{"type":"text","text":""}`,
		delta:      `{"type":"text_delta","text":` + quote(words) + `}`,
		stopReason: `"end_turn"`,
	}
}

func callAnthropic(tool, input string) anthropicReply {
	call := `{"type":"tool_use","id":` + quote(newID("toolu")) + `,"name":` + quote(tool) + `,"input":`
	return anthropicReply{
		whole:      call + input + `}`,
		start:      call + `{}}`,
		delta:      `{"type":"input_json_delta","partial_json":` + quote(input) + `}`,
		stopReason: `"tool_use"`,
	}
}

var anthropicErrors = map[int]string{
	http.StatusBadRequest:      "invalid_request_error",
	http.StatusUnauthorized:    "authentication_error",
	http.StatusForbidden:       "permission_error",
	http.StatusNotFound:        "not_found_error",
	http.StatusTooManyRequests: "rate_limit_error",
	statusOverloaded:           "overloaded_error",
}

func (m *model) failAnthropic(w http.ResponseWriter, status int, message string) {
	if status == http.StatusTooManyRequests && !m.ResetAt.IsZero() {
		w.Header().Set("Anthropic-Ratelimit-Unified-Status", "rejected")
		w.Header().Set("Anthropic-Ratelimit-Unified-Representative-Claim", "five_hour")
		w.Header().Set("Anthropic-Ratelimit-Unified-Reset", strconv.FormatInt(m.ResetAt.Unix(), 10))
	}
	sendJSON(w, status, fmt.Sprintf(`{"type":"error","error":{"type":%s,"message":%s}}`, quote(cmp.Or(anthropicErrors[status], "api_error")), quote(message)))
}
