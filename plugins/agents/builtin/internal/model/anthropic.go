package model

import (
	"cmp"
	"context"
	"errors"
	"regexp"

	"github.com/anthropics/anthropic-sdk-go"
	"github.com/anthropics/anthropic-sdk-go/option"
	"github.com/anthropics/anthropic-sdk-go/packages/param"
)

// notInAnthropicID matches what an id from another endpoint may have, and this one refuses.
var notInAnthropicID = regexp.MustCompile(`[^a-zA-Z0-9_-]`)

type anthropicClient struct {
	config   Config
	messages anthropic.MessageService
}

func newAnthropic(config Config) *anthropicClient {
	options := []option.RequestOption{option.WithBaseURL(config.base.String()), option.WithMaxRetries(0), option.WithoutOpenTelemetry()}
	if config.APIKey != "" {
		options = append(options, option.WithAPIKey(config.APIKey))
	}
	// Unlike NewClient, this reads neither the environment nor the user's profiles.
	return &anthropicClient{config, anthropic.NewMessageService(options...)}
}

func (c *anthropicClient) attempt(ctx context.Context, request Request, on Listener) (Reply, error) {
	stream := c.messages.NewStreaming(ctx, c.params(request), option.WithHTTPClient(&transport{config: c.config}))
	defer stream.Close()
	arriving := anthropicReply{on: on, blocks: map[int64]*draft{}}
	for stream.Next() {
		event := stream.Current()
		if event.Type == "message_stop" {
			return arriving.end()
		}
		arriving.add(&event)
	}
	if whole, ok := unstreamed[anthropicWhole](stream.Err()); ok && whole.Content != nil {
		for i, block := range whole.Content {
			arriving.add(&anthropic.MessageStreamEventUnion{Type: "content_block_start", Index: int64(i), ContentBlock: block})
		}
		arriving.add(&anthropic.MessageStreamEventUnion{Type: "message_start", Message: anthropic.Message{Usage: whole.Usage}})
		arriving.stop = whole.StopReason
		return arriving.end()
	}
	if sent, ok := errors.AsType[*anthropic.Error](stream.Err()); ok {
		return arriving.Reply, &refusal{body: sent.RawJSON()}
	}
	return arriving.Reply, cmp.Or(stream.Err(), errCut)
}

// anthropicWhole is a reply that came in one piece.
type anthropicWhole struct {
	Content    []anthropic.ContentBlockStartEventContentBlockUnion `json:"content"`
	StopReason anthropic.StopReason                                `json:"stop_reason"`
	Usage      anthropic.Usage                                     `json:"usage"`
}

var anthropicStops = map[anthropic.StopReason]Stop{anthropic.StopReasonMaxTokens: CutOff, anthropic.StopReasonRefusal: Refused}

// anthropicReply gathers a stream. The SDK's own accumulator takes quadratic time, and
// turns arguments that were cut off into {}, with which the tool would then run.
type anthropicReply struct {
	Reply
	on     Listener
	drafts []*draft
	blocks map[int64]*draft
	stop   anthropic.StopReason
}

func (r *anthropicReply) add(event *anthropic.MessageStreamEventUnion) {
	switch event.Type {
	case "message_start":
		u := event.Message.Usage
		r.Usage = Usage{u.InputTokens, u.OutputTokens, u.CacheReadInputTokens, u.CacheCreationInputTokens}
	case "message_delta":
		// These are totals, and only the output's is sure to be there.
		u, old := event.Usage, r.Usage
		r.Usage = Usage{
			cmp.Or(u.InputTokens, old.InputTokens), cmp.Or(u.OutputTokens, old.OutputTokens),
			cmp.Or(u.CacheReadInputTokens, old.CacheReadTokens), cmp.Or(u.CacheCreationInputTokens, old.CacheWriteTokens),
		}
		r.stop = cmp.Or(event.Delta.StopReason, r.stop)
	case "content_block_start":
		block := event.ContentBlock
		kind, known := anthropicBlocks[block.Type]
		if !known {
			return
		}
		d := &draft{Part: Part{Kind: kind, ID: block.ID, Name: block.Name, Seal: block.Signature + block.Data}}
		r.drafts, r.blocks[event.Index] = append(r.drafts, d), d
		// Some gateways send a call's arguments whole, and no delta.
		if whole := block.JSON.Input.Raw(); len(whole) > len("null") {
			d.text.WriteString(whole)
		}
		r.write(d, block.Text+block.Thinking)
	case "content_block_delta":
		if d := r.blocks[event.Index]; d != nil {
			d.Seal += event.Delta.Signature
			r.write(d, event.Delta.Text+event.Delta.Thinking+event.Delta.PartialJSON)
		}
	}
}

func (r *anthropicReply) end() (Reply, error) {
	r.Parts = finish(r.drafts)
	if r.stop == anthropic.StopReasonModelContextWindowExceeded {
		return r.Reply, &refusal{body: string(r.stop)}
	}
	r.Stop = cmp.Or(anthropicStops[r.stop], Finished)
	return r.Reply, nil
}

var anthropicBlocks = map[string]PartKind{"text": Text, "thinking": Thinking, "redacted_thinking": Redacted, "tool_use": Call}

func (r *anthropicReply) write(d *draft, text string) {
	d.text.WriteString(text)
	r.on.hear(d.Kind, text)
}

func (c *anthropicClient) params(request Request) anthropic.MessageNewParams {
	params := anthropic.MessageNewParams{Model: c.config.Name, MaxTokens: int64(c.config.outputRoom())}
	if !blank(request.System) {
		params.System = []anthropic.TextBlockParam{{Text: request.System}}
	}
	if c.config.Effort != "" {
		params.Thinking.OfAdaptive = &anthropic.ThinkingConfigAdaptiveParam{}
		params.OutputConfig.Effort = anthropic.OutputConfigEffort(c.config.Effort)
	}
	for _, tool := range request.Tools {
		params.Tools = append(params.Tools, anthropic.ToolUnionParam{OfTool: &anthropic.ToolParam{
			Name: tool.Name, Description: anthropic.String(tool.Description), InputSchema: param.Override[anthropic.ToolInputSchemaParam](tool.Schema),
		}})
	}
	for _, message := range request.Messages {
		out := anthropic.MessageParam{Role: anthropic.MessageParamRoleUser}
		if message.FromModel {
			out.Role = anthropic.MessageParamRoleAssistant
		}
		for _, part := range message.Parts {
			if block, ok := anthropicBlock(part); ok {
				out.Content = append(out.Content, block)
			}
		}
		params.Messages = append(params.Messages, out)
	}
	if !c.config.noCache {
		markForCache(&params)
	}
	return params
}

func anthropicBlock(part Part) (block anthropic.ContentBlockParamUnion, ok bool) {
	id := notInAnthropicID.ReplaceAllString(part.ID, "_")
	switch part.Kind {
	case Thinking:
		return anthropic.NewThinkingBlock(part.Seal, part.Text), part.Seal != ""
	case Redacted:
		return anthropic.NewRedactedThinkingBlock(part.Seal), true
	case Call:
		return anthropic.NewToolUseBlock(id, part.replayable(), part.Name), true
	case Result:
		return anthropic.NewToolResultBlock(id, part.Text, part.Failed), true
	}
	return anthropic.NewTextBlock(part.Text), !blank(part.Text)
}

// markForCache marks the system prompt, which with the tools outlives compaction; the end
// of this request; and the end of the last, which many calls in one reply would put
// beyond the twenty blocks that the endpoint looks back.
func markForCache(params *anthropic.MessageNewParams) {
	for i := range params.System {
		params.System[i].CacheControl = anthropic.NewCacheControlEphemeralParam()
	}
	for _, i := range []int{len(params.Messages) - 1, len(params.Messages) - 3} {
		if i < 0 || len(params.Messages[i].Content) == 0 {
			continue
		}
		blocks := params.Messages[i].Content
		if control := blocks[len(blocks)-1].GetCacheControl(); control != nil {
			*control = anthropic.NewCacheControlEphemeralParam()
		}
	}
}
