package model

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/packages/ssestream"
	"github.com/openai/openai-go/v3/shared"
)

type openAIClient struct {
	config      Config
	completions openai.ChatCompletionService
}

func newOpenAI(config Config) *openAIClient {
	options := []option.RequestOption{option.WithBaseURL(config.base.String()), option.WithMaxRetries(0)}
	if config.APIKey != "" {
		options = append(options, option.WithAPIKey(config.APIKey))
	}
	// Unlike NewClient, this does not read the environment.
	return &openAIClient{config, openai.NewChatCompletionService(options...)}
}

func (c *openAIClient) attempt(ctx context.Context, request Request, on Listener) (Reply, error) {
	via := &transport{config: c.config}
	stream := c.completions.NewStreaming(ctx, c.params(request), option.WithHTTPClient(via))
	defer stream.Close()
	arriving := openAIReply{on: on, thought: draft{Part: Part{Kind: Thinking}}, words: draft{Part: Part{Kind: Text}}, latest: map[int64]*draft{}}
	for stream.Next() {
		chunk := stream.Current()
		arriving.add(&chunk)
	}
	if sent, ok := errors.AsType[*ssestream.StreamError](stream.Err()); ok {
		return arriving.Reply, &refusal{body: string(sent.Event.Data)}
	}
	if whole, ok := unstreamed[openAIWhole](stream.Err()); ok && len(whole.Choices) > 0 {
		arriving.add(whole.chunk())
	} else if stream.Err() == nil && via.saidDone() {
		arriving.finish = cmp.Or(arriving.finish, "stop") // Not every server gives a reason.
	}
	switch arriving.finish {
	case "", "error":
		return arriving.Reply, cmp.Or(stream.Err(), errCut)
	case "model_context_window_exceeded":
		return arriving.Reply, &refusal{body: arriving.finish}
	}
	arriving.Parts = finish(append([]*draft{&arriving.thought, &arriving.words}, arriving.calls...))
	arriving.Stop = cmp.Or(arriving.Stop, openAIStops[arriving.finish], Finished)
	return arriving.Reply, nil
}

var openAIStops = map[string]Stop{"length": CutOff, "content_filter": Refused}

// openAIWhole is a reply that came in one piece. Its message has the shape of a delta.
type openAIWhole struct {
	Choices []struct {
		Message      openai.ChatCompletionChunkChoiceDelta `json:"message"`
		FinishReason string                                `json:"finish_reason"`
	} `json:"choices"`
	Usage openai.CompletionUsage `json:"usage"`
}

func (w openAIWhole) chunk() *openai.ChatCompletionChunk {
	choice := w.Choices[0]
	for i := range choice.Message.ToolCalls {
		choice.Message.ToolCalls[i].Index = int64(i)
	}
	return &openai.ChatCompletionChunk{Usage: w.Usage, Choices: []openai.ChatCompletionChunkChoice{
		{Delta: choice.Message, FinishReason: cmp.Or(choice.FinishReason, "stop")},
	}}
}

type openAIReply struct {
	Reply
	on             Listener
	thought, words draft
	calls          []*draft
	// latest has the last call of each index.
	latest map[int64]*draft
	finish string
}

func (r *openAIReply) add(chunk *openai.ChatCompletionChunk) {
	// Here the prompt's tokens take in the cache's.
	if u := chunk.Usage; u.PromptTokens > 0 || u.CompletionTokens > 0 {
		read, written := u.PromptTokensDetails.CachedTokens, u.PromptTokensDetails.CacheWriteTokens
		r.Usage = Usage{max(0, u.PromptTokens-read-written), u.CompletionTokens, read, written}
	}
	if len(chunk.Choices) == 0 {
		return
	}
	delta := chunk.Choices[0].Delta
	r.finish = cmp.Or(chunk.Choices[0].FinishReason, r.finish)
	for _, field := range []string{"reasoning_content", "reasoning"} {
		var text string
		if json.Unmarshal([]byte(delta.JSON.ExtraFields[field].Raw()), &text) == nil && text != "" {
			r.thought.Name = field
			r.thought.text.WriteString(text)
			r.on.hear(Thinking, text)
			break
		}
	}
	if delta.Refusal != "" {
		r.Stop = Refused
	}
	r.words.text.WriteString(delta.Content + delta.Refusal)
	r.on.hear(Text, delta.Content+delta.Refusal)
	for _, piece := range delta.ToolCalls {
		call := r.latest[piece.Index]
		// Some servers give all the calls of a reply the index 0.
		if call == nil || piece.Function.Name != "" && piece.ID != "" && piece.ID != call.ID {
			call = &draft{Part: Part{Kind: Call, ID: piece.ID}}
			r.calls, r.latest[piece.Index] = append(r.calls, call), call
		}
		call.Name = cmp.Or(call.Name, piece.Function.Name)
		// Gemini signs its calls in this field, and refuses a history without it.
		if extra := piece.JSON.ExtraFields["extra_content"].Raw(); strings.HasPrefix(extra, "{") {
			call.Seal = extra
		}
		// Some send the arguments as an object, and not as its text.
		if raw := piece.Function.JSON.Arguments.Raw(); strings.HasPrefix(raw, "{") {
			piece.Function.Arguments = raw
		}
		call.text.WriteString(piece.Function.Arguments)
	}
}

func (c *openAIClient) params(request Request) openai.ChatCompletionNewParams {
	params := openai.ChatCompletionNewParams{
		Model: c.config.Name, ReasoningEffort: shared.ReasoningEffort(c.config.Effort),
		StreamOptions: openai.ChatCompletionStreamOptionsParam{IncludeUsage: openai.Bool(true)},
	}
	// OpenAI's reasoning models refuse the older name, and other servers the newer.
	if limit := int64(c.config.MaxOutputTokens); limit > 0 && (c.config.atVendor() || strings.HasSuffix(c.config.base.Hostname(), ".azure.com")) {
		params.MaxCompletionTokens = openai.Int(limit)
	} else if limit > 0 {
		params.MaxTokens = openai.Int(limit)
	}
	if c.config.atVendor() && !c.config.noCache {
		params.PromptCacheKey = openai.String(request.Session)
	}
	for _, tool := range request.Tools {
		params.Tools = append(params.Tools, openai.ChatCompletionFunctionTool(verbatim[shared.FunctionDefinitionParam](openAIFunction{
			Name: tool.Name, Description: tool.Description, Parameters: tool.Schema,
		})))
	}
	if !blank(request.System) {
		params.Messages = append(params.Messages, openai.SystemMessage(request.System))
	}
	for _, message := range request.Messages {
		if message.FromModel {
			params.Messages = append(params.Messages, openAIAssistant(message))
			continue
		}
		var words []string
		for _, part := range message.Parts {
			switch {
			case part.Kind != Result:
				words = append(words, part.Text)
			case part.Failed:
				params.Messages = append(params.Messages, openai.ToolMessage("Error: "+part.Text, part.ID))
			default:
				params.Messages = append(params.Messages, openai.ToolMessage(part.Text, part.ID))
			}
		}
		if words != nil {
			params.Messages = append(params.Messages, openai.UserMessage(strings.Join(words, "\n\n")))
		}
	}
	return params
}

// These have what the SDK's types lack: a schema in its own order, and other servers' fields.
type (
	openAIFunction struct {
		Name        string          `json:"name"`
		Description string          `json:"description,omitempty"`
		Parameters  json.RawMessage `json:"parameters,omitempty"`
		Arguments   string          `json:"arguments,omitempty"`
	}
	openAICall struct {
		ID       string          `json:"id"`
		Type     string          `json:"type"`
		Function openAIFunction  `json:"function"`
		Extra    json.RawMessage `json:"extra_content,omitempty"`
	}
	openAIMessage struct {
		Role             string       `json:"role"`
		Content          string       `json:"content"`
		Calls            []openAICall `json:"tool_calls,omitempty"`
		ReasoningContent string       `json:"reasoning_content,omitempty"`
		Reasoning        string       `json:"reasoning,omitempty"`
	}
)

func verbatim[P param.ParamStruct, Ptr param.InferPtr[P], V openAIFunction | openAIMessage](value V) P {
	encoded, _ := json.Marshal(value) // Their raw fields have been checked.
	return param.Override[P, Ptr](json.RawMessage(encoded))
}

func openAIAssistant(message Message) openai.ChatCompletionMessageParamUnion {
	out := openAIMessage{Role: "assistant"}
	for _, part := range message.Parts {
		switch {
		case part.Kind == Text:
			out.Content += part.Text
		case part.Kind == Call:
			call := openAICall{ID: part.ID, Type: "function", Function: openAIFunction{Name: part.Name, Arguments: string(part.replayable())}}
			if json.Valid([]byte(part.Seal)) {
				call.Extra = json.RawMessage(part.Seal)
			}
			out.Calls = append(out.Calls, call)
		case part.Name == "reasoning_content":
			out.ReasoningContent = part.Text
		case part.Name == "reasoning":
			out.Reasoning = part.Text
		}
	}
	return openai.ChatCompletionMessageParamUnion{OfAssistant: new(verbatim[openai.ChatCompletionAssistantMessageParam](out))}
}
