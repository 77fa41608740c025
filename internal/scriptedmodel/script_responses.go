package scriptedmodel

import (
	"fmt"
	"net/http"
	"slices"
)

type openAITool struct {
	Name string `json:"name"`
	// Tools are a namespace's.
	Tools []openAITool `json:"tools"`
}

type openAIRequest struct {
	Model string `json:"model"`
	Input []struct {
		Type string `json:"type"`
		Role string `json:"role"`
		// Some models are told of their tools by an item of the input.
		Tools []openAITool `json:"tools"`
	} `json:"input"`
	Tools []openAITool `json:"tools"`
}

// calls counts the model's calls since it last spoke.
func (r openAIRequest) calls() int {
	n := 0
	for _, item := range r.Input {
		switch {
		case item.Type == "function_call", item.Type == "custom_tool_call":
			n++
		case item.Role == "assistant":
			n = 0
		}
	}
	return n
}

func (r openAIRequest) offers(name string) bool {
	var named func(openAITool) bool
	named = func(tool openAITool) bool { return tool.Name == name || slices.ContainsFunc(tool.Tools, named) }
	for _, item := range r.Input {
		if slices.ContainsFunc(item.Tools, named) {
			return true
		}
	}
	return slices.ContainsFunc(r.Tools, named)
}

func (m *model) serveOpenAI(w http.ResponseWriter, r *http.Request) {
	request, words := admit[openAIRequest](m, w, r, m.failOpenAI)
	if request == nil {
		return
	}
	response := `,"response":{"id":` + quote(newID("resp")) + `,"model":` + quote(request.Model)
	sendEvent(w, "response.created", response+"}")
	sendEvent(w, "response.output_item.done", `,"output_index":0,"item":`+m.replyOpenAI(request, words))
	// Here the input takes in the cache's tokens.
	const input = InputTokens + CacheReadTokens + CacheWriteTokens
	sendEvent(w, "response.completed", response+fmt.Sprintf(`,"status":"completed","usage":{"input_tokens":%d,`+
		`"input_tokens_details":{"cached_tokens":%d,"cache_write_tokens":%d},"output_tokens":%d,"total_tokens":%d}}`,
		input, CacheReadTokens, CacheWriteTokens, OutputTokens, input+OutputTokens))
}

func (m *model) replyOpenAI(request *openAIRequest, words string) string {
	if n := request.calls(); n < len(m.Commands) {
		call, input := `{"call_id":`+quote(newID("call")), `{"cmd":`+quote(m.Commands[n])+`}`
		switch {
		case request.offers("exec_command"):
			return call + `,"type":"function_call","name":"exec_command","arguments":` + quote(input) + `}`
		case request.offers("exec"):
			return call + `,"type":"custom_tool_call","name":"exec","input":` + quote("text(await tools.exec_command("+input+"))") + `}`
		}
	}
	return `{"type":"message","role":"assistant","id":` + quote(newID("msg")) + `,"content":[{"type":"output_text","text":` + quote(words) + `}]}`
}

func (m *model) failOpenAI(w http.ResponseWriter, status int, message string) {
	if status == http.StatusTooManyRequests && !m.ResetAt.IsZero() {
		sendJSON(w, status, fmt.Sprintf(`{"error":{"type":"usage_limit_reached","message":%s,"resets_at":%d}}`, quote(message), m.ResetAt.Unix()))
		return
	}
	sendJSON(w, status, `{"error":{"type":"scripted","message":`+quote(message)+`}}`)
}

// declineWebSocket gives the one answer after which Codex falls back to HTTP at once.
func declineWebSocket(w http.ResponseWriter, _ *http.Request) {
	w.WriteHeader(http.StatusUpgradeRequired)
}
