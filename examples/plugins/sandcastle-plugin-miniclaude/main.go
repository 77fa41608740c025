// Command sandcastle-plugin-miniclaude is an agent provider: the least that runs Claude Code.
package main

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const install = "npm install -g @anthropic-ai/claude-code"

type options struct {
	Model string `json:"model,omitempty" jsonschema:"the model, or an alias of one (default sonnet)"`
}

func main() {
	sdk.Serve(sdk.AgentProvider[options]{
		Name:    "miniclaude",
		Summary: "Claude Code, with no frills",
		Env:     []sdk.Variable{{Name: "ANTHROPIC_API_KEY", Secret: true}, {Name: "ANTHROPIC_BASE_URL", Endpoint: true}},
		Hosts:   []string{"api.anthropic.com"},
		Program: "claude",
		Install: install,
		Run:     run,
	})
}

func run(ctx context.Context, config sdk.Config[options], iteration *sdk.Iteration) error {
	if iteration.Env["ANTHROPIC_API_KEY"] == "" {
		return sdk.Failf(sdk.FailureLogin, "miniclaude has no key: set ANTHROPIC_API_KEY")
	}
	return sdk.CLI{
		Argv: []string{
			"claude", "--print", "--verbose", "--output-format=stream-json", "--dangerously-skip-permissions",
			"--model=" + cmp.Or(config.Options.Model, "sonnet"),
		},
		Install: install,
		Parse:   func(text []byte) error { return parse(text, iteration.Emit) },
	}.Run(ctx, iteration)
}

// line has what matters of a line of Claude Code's output.
type line struct {
	Type    string
	Parent  string `json:"parent_tool_use_id"` // set for a subagent
	Message struct {
		Content []struct {
			Type, Text, ID, Name string
			Input                json.RawMessage
		}
	}
	Result string
	Failed bool     `json:"is_error"`
	Cost   *float64 `json:"total_cost_usd"`
}

func parse(text []byte, emit func(sdk.Event)) error {
	var l line
	_ = json.Unmarshal(text, &l) // A line of another shape is of no interest.
	for _, part := range l.Message.Content {
		switch {
		case part.Type == "tool_use":
			emit(sdk.ToolCall{ID: part.ID, Name: part.Name, Input: string(part.Input)})
		case part.Type == "text" && l.Type == "assistant" && l.Parent == "":
			emit(sdk.Text{Text: part.Text, EndsMessage: true})
		}
	}
	if l.Type == "result" {
		emit(sdk.Usage{CostUSD: l.Cost})
	}
	if l.Failed {
		return sdk.Failf(sdk.FailureOther, "Claude Code failed: %s", l.Result)
	}
	return nil
}
