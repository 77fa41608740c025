package cursor

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/cliagent"
)

// toolCall has one key that names the tool, such as "shellToolCall", among
// others for bookkeeping. A tool with no key of its own is a "function".
type toolCall map[string]tool

type tool struct {
	Args json.RawMessage
	// Name and Arguments are those of a function.
	Name, Arguments string
	// Result has one key that names the outcome, such as "success" or "rejected".
	Result map[string]outcome
}

type outcome struct {
	Stdout, Stderr, Content, Message, ErrorMessage, Error, Reason string
	ExitCode                                                      int
}

func (c toolCall) tool() (string, tool) {
	for _, key := range slices.Sorted(maps.Keys(c)) {
		if name, ok := strings.CutSuffix(key, "ToolCall"); ok {
			return name, c[key]
		}
	}
	return c["function"].Name, c["function"]
}

func (t tool) input() string {
	if t.Args == nil {
		return cliagent.ToolInput(json.RawMessage(t.Arguments))
	}
	return cliagent.ToolInput(t.Args)
}

func (t tool) outcome() (output string, failed bool) {
	if success, ok := t.Result["success"]; ok {
		return success.text(), success.ExitCode != 0
	}
	for _, failure := range t.Result {
		output = max(output, failure.text()) // The other keys have no text.
	}
	return output, len(t.Result) > 0
}

func (o outcome) text() string {
	return cmp.Or(o.Stdout+o.Stderr, o.Content, o.Message, o.ErrorMessage, o.Error, o.Reason)
}
