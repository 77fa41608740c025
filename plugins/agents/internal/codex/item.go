package codex

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/cliagent"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// item is a message or a tool's use. Its lists are arrays, which bounds what is read of them.
type item struct {
	ID, Type, Status string
	// Types agent_message and error.
	Text, Message string

	// Type command_execution.
	Command string
	Output  string `json:"aggregated_output"`
	// Type file_change.
	Changes [32]struct{ Path string }
	// Type web_search.
	Query string
	// Types mcp_tool_call and collab_tool_call.
	Server, Tool, Prompt string
	Arguments            json.RawMessage
	Result               struct{ Content [8]struct{ Text string } }
	Error                struct{ Message string }
}

// wrapped is the shell that the CLI puts around a command. One with quotes inside
// is left as it is.
var wrapped = regexp.MustCompile(`^\S*sh -l?c (?:'([^']*)'|"([^"\\]*)"|([^\s'"\\]+))$`)

func (it item) call() (call sdk.ToolCall, ok bool) {
	call.ID = it.ID
	switch it.Type {
	case "command_execution":
		call.Name, call.Input = "shell", wrapped.ReplaceAllString(it.Command, "$1$2$3")
	case "file_change":
		call.Name = "apply_patch"
		for _, change := range it.Changes {
			call.Input = strings.TrimSpace(call.Input + " " + change.Path)
		}
	case "web_search":
		call.Name, call.Input = it.Type, it.Query
	case "mcp_tool_call":
		call.Name, call.Input = it.Server+"."+it.Tool, cliagent.ToolInput(it.Arguments)
	case "collab_tool_call":
		call.Name, call.Input = it.Tool, it.Prompt
	}
	return call, call.Name != ""
}

func (it item) result() sdk.ToolResult {
	var content string
	for _, part := range it.Result.Content {
		content = strings.TrimSpace(content + "\n" + part.Text)
	}
	return sdk.ToolResult{
		ID: it.ID, Output: cmp.Or(it.Output, it.Error.Message, content),
		Failed: it.Status == "failed" || it.Status == "declined",
	}
}
