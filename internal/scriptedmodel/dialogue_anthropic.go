package scriptedmodel

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
)

var (
	validName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)
	validID   = regexp.MustCompile(`^[a-zA-Z0-9_-]+$`)
)

// messagesWire is a [Dialogue] over Anthropic's protocol.
type messagesWire struct{}

type messagesBlock struct {
	Type, Text, Thinking, Signature, ID, Name string
	Input                                     json.RawMessage
	ToolUseID                                 string `json:"tool_use_id"`
	IsError                                   bool   `json:"is_error"`
	Content                                   []struct{ Text string }
	CacheControl                              *struct{} `json:"cache_control"`
}

func (messagesWire) read(request *Request, p *prefix) error {
	var body struct {
		Model     string
		MaxTokens int `json:"max_tokens"`
		System    []messagesBlock
		Tools     []struct {
			Name, Description string
			Schema            json.RawMessage `json:"input_schema"`
		}
		Messages []struct {
			Role    string
			Content []messagesBlock
		}
	}
	if err := json.Unmarshal(request.Body, &body); err != nil {
		return err
	}
	request.Model = body.Model
	for _, tool := range body.Tools {
		if err := request.offer(tool.Name, tool.Description, tool.Schema, p); err != nil {
			return err
		}
	}
	for _, b := range body.System {
		request.System += b.Text
		p.add(b.Text, b.CacheControl != nil, false)
	}
	for i, message := range body.Messages {
		if len(message.Content) == 0 {
			return fmt.Errorf("messages.%d: all messages must have non-empty content", i)
		}
		for j, b := range message.Content {
			if err := b.addTo(request.side(message.Role == "assistant"), p); err != nil {
				return fmt.Errorf("messages.%d.content.%d: %w", i, j, err)
			}
		}
	}
	marks := 0
	for _, b := range p.blocks {
		if b.marked {
			marks++
		}
	}
	switch {
	case body.MaxTokens < 1 || body.Model == "":
		return errors.New("model and max_tokens are required")
	case marks > 4:
		return fmt.Errorf("a maximum of 4 blocks with cache_control may be provided, found %d", marks)
	case len(request.Messages) == 0 || request.Messages[0].FromModel || request.Last().FromModel:
		return errors.New("the conversation must start and end with a user message")
	}
	return checkPairs(request.Messages, "`tool_use` ids were found without `tool_result` blocks immediately after", "unexpected `tool_use_id` found in `tool_result` blocks")
}

func (r *Request) offer(name, description string, schema json.RawMessage, p *prefix) error {
	var top struct{ Type string }
	if json.Unmarshal(schema, &top) != nil || top.Type != "object" || !validName.MatchString(name) {
		return fmt.Errorf("the tool %q needs a valid name and a schema of type object", name)
	}
	for _, other := range r.Tools {
		if other == name {
			return errors.New("tool names must be unique")
		}
	}
	r.Tools = append(r.Tools, name)
	p.add(name+description+string(schema), false, false)
	return nil
}

func (b messagesBlock) addTo(message *Message, p *prefix) error {
	var result strings.Builder
	for _, part := range b.Content {
		if part.Text == "" {
			return errors.New("text content blocks must be non-empty")
		}
		result.WriteString(part.Text)
	}
	switch b.Type {
	case "text":
		if strings.TrimSpace(b.Text) == "" {
			return errors.New("text content blocks must contain non-whitespace text")
		}
		message.say(b.Text)
	case "thinking":
		if b.Signature != digest(p.bound, b.Thinking) {
			return errors.New("invalid `signature` in `thinking` block: it is bound to a different conversation")
		}
		message.Thinking += b.Thinking
	case "tool_use":
		if !isObject(b.Input) || !validID.MatchString(b.ID) {
			return errors.New("a `tool_use` needs a dictionary as its input, and an id of letters, digits, _ and -")
		}
		message.Calls = append(message.Calls, Call{b.ID, b.Name, string(b.Input)})
	case "tool_result":
		if message.Words != "" || b.IsError && result.Len() == 0 {
			return errors.New("a `tool_result` must come before any text, and have content if `is_error` is true")
		}
		message.Results = append(message.Results, Result{b.ToolUseID, result.String(), b.IsError})
	default:
		return fmt.Errorf("unknown type %q", b.Type)
	}
	p.add(b.Text+b.Thinking+b.ID+b.Name+string(b.Input)+b.ToolUseID+result.String(), b.CacheControl != nil, b.Type == "thinking")
	return nil
}

func (messagesWire) overflow(tokens, window int) error {
	return fmt.Errorf("prompt is too long: %d tokens > %d maximum", tokens, window)
}

func (messagesWire) fail(w http.ResponseWriter, status int, message string) {
	new(model).failAnthropic(w, status, message)
}

func (messagesWire) write(w http.ResponseWriter, request Request, reply Reply, p *prefix) {
	written := 0
	if p.blocks[len(p.blocks)-1].marked {
		written = request.Tokens - request.Cached
	}
	sendEvent(w, "message_start", fmt.Sprintf(`,"message":{"id":%s,"type":"message","role":"assistant","content":[],"usage":`+
		`{"input_tokens":%d,"output_tokens":1,"cache_read_input_tokens":%d,"cache_creation_input_tokens":%d}}`,
		quote(newID("msg")), request.Tokens-request.Cached-written, request.Cached, written))
	sendEvent(w, "ping", "")
	index := 0
	send := func(start, kind, field, text, last string) {
		at := fmt.Sprintf(`,"index":%d`, index)
		index++
		sendEvent(w, "content_block_start", at+`,"content_block":`+start)
		for _, half := range halves(text) {
			sendEvent(w, "content_block_delta", at+fmt.Sprintf(`,"delta":{"type":%q,%q:%s}`, kind, field, quote(half)))
		}
		if last != "" {
			sendEvent(w, "content_block_delta", at+`,"delta":`+last)
		}
		sendEvent(w, "content_block_stop", at)
	}
	if reply.Thinking != "" {
		send(`{"type":"thinking","thinking":"","signature":""}`, "thinking_delta", "thinking", reply.Thinking,
			`{"type":"signature_delta","signature":`+quote(digest(p.bound, reply.Thinking))+`}`)
	}
	if reply.Words != "" {
		send(`{"type":"text","text":""}`, "text_delta", "text", reply.Words, "")
	}
	stop := "end_turn"
	for _, call := range reply.Calls {
		stop = "tool_use"
		send(`{"type":"tool_use","id":`+quote(cmp.Or(call.ID, newID("toolu")))+`,"name":`+quote(call.Name)+`,"input":{}}`, "input_json_delta", "partial_json", call.Arguments, "")
	}
	if reply.Broken {
		return
	}
	if reply.CutOff {
		stop = "max_tokens"
	}
	sendEvent(w, "message_delta", fmt.Sprintf(`,"delta":{"stop_reason":%q},"usage":{"output_tokens":%d}`, stop, OutputTokens))
	sendEvent(w, "message_stop", "")
}
