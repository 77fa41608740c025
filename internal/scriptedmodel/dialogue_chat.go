package scriptedmodel

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

// chatWire is a [Dialogue] over OpenAI's Chat Completions, with the field for thinking
// that other servers add to it.
type chatWire struct{}

type chatMessage struct {
	Role, Content string
	Reasoning     string `json:"reasoning_content"`
	CallID        string `json:"tool_call_id"`
	Calls         []struct {
		ID       string
		Function struct{ Name, Arguments string }
	} `json:"tool_calls"`
}

type chatRequest struct {
	Model string
	Tools []struct {
		Function struct {
			Name, Description string
			Parameters        json.RawMessage
		}
	}
	Messages      []chatMessage
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
}

func (chatWire) read(request *Request, p *prefix) error {
	var body chatRequest
	if err := json.Unmarshal(request.Body, &body); err != nil {
		return err
	}
	request.Model = body.Model
	for _, tool := range body.Tools {
		if err := request.offer(tool.Function.Name, tool.Function.Description, tool.Function.Parameters, p); err != nil {
			return err
		}
	}
	for i, message := range body.Messages {
		if err := message.addTo(request, p); err != nil {
			return fmt.Errorf("messages.%d: %w", i, err)
		}
	}
	if body.Model == "" || len(request.Messages) == 0 || request.Last().FromModel {
		return errors.New("a request needs a model, and a message to reply to")
	}
	return checkPairs(request.Messages, "an assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'",
		"messages with role 'tool' must be a response to a preceding message with 'tool_calls'")
}

func (m chatMessage) addTo(request *Request, p *prefix) error {
	// This cache needs no marks.
	p.add(fmt.Sprint(m), true, false)
	if m.Role == "system" {
		request.System += m.Content
		return nil
	}
	message := request.side(m.Role == "assistant")
	switch {
	case m.Role == "tool" && message.Words != "":
		return errors.New("a tool message must follow the call or another tool message")
	case m.Role == "tool":
		text, failed := strings.CutPrefix(m.Content, "Error: ")
		message.Results = append(message.Results, Result{m.CallID, text, failed})
		return nil
	case m.Content == "" && len(m.Calls) == 0:
		return errors.New("a message must have content or tool calls")
	case message.Words != "" || len(message.Calls) > 0:
		// Many chat templates of open models insist on this.
		return errors.New("conversation roles must alternate")
	}
	message.Words, message.Thinking = m.Content, m.Reasoning
	for _, call := range m.Calls {
		if !isObject([]byte(call.Function.Arguments)) {
			return errors.New("failed to parse tool call arguments as JSON")
		}
		message.Calls = append(message.Calls, Call{call.ID, call.Function.Name, call.Function.Arguments})
	}
	return nil
}

func (chatWire) overflow(tokens, window int) error {
	return fmt.Errorf("this model's maximum context length is %d tokens, but your messages resulted in %d tokens", window, tokens)
}

func (chatWire) fail(w http.ResponseWriter, status int, message string) {
	new(model).failOpenAI(w, status, message)
}

func (chatWire) write(w http.ResponseWriter, request Request, reply Reply, _ *prefix) {
	w.Header().Set("Content-Type", "text/event-stream")
	chunk := func(fields string) { fmt.Fprintf(w, "data: {\"object\":\"chat.completion.chunk\",%s}\n\n", fields) }
	delta := func(fields string) { chunk(`"choices":[{"index":0,"delta":{` + fields + `},"finish_reason":null}]`) }
	delta(`"role":"assistant","content":null`)
	for _, half := range halves(reply.Thinking) {
		delta(`"reasoning_content":` + quote(half))
	}
	for _, half := range halves(reply.Words) {
		delta(`"content":` + quote(half))
	}
	stop := "stop"
	for i, call := range reply.Calls {
		stop = "tool_calls"
		delta(fmt.Sprintf(`"tool_calls":[{"index":%d,"id":%s,"type":"function","function":{"name":%s,"arguments":""}}]`, i, quote(cmp.Or(call.ID, newID("call"))), quote(call.Name)))
		for _, half := range halves(call.Arguments) {
			delta(fmt.Sprintf(`"tool_calls":[{"index":%d,"function":{"arguments":%s}}]`, i, quote(half)))
		}
	}
	if reply.Broken {
		return
	}
	if reply.CutOff {
		stop = "length"
	}
	chunk(`"choices":[{"index":0,"delta":{},"finish_reason":` + quote(stop) + `}]`)
	var body chatRequest
	if json.Unmarshal(request.Body, &body) == nil && body.StreamOptions.IncludeUsage {
		chunk(fmt.Sprintf(`"choices":[],"usage":{"prompt_tokens":%d,"completion_tokens":%d,"prompt_tokens_details":{"cached_tokens":%d}}`, request.Tokens, OutputTokens, request.Cached))
	}
	fmt.Fprint(w, "data: [DONE]\n\n")
}
