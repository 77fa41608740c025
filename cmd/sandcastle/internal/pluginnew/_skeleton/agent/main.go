// This plugin lets Sandcastle run the agent PLUGIN_NAME.
//
// The plugin itself runs on the host, with the user's rights. Only what it starts
// through the iteration runs in the sandbox, so it must never act on the host on
// anything that the agent says.
package main

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// options are set with --agent-opt, or under [agent] in the config.
type options struct {
	Program string `json:"program,omitempty" jsonschema:"the agent's program in the sandbox (default: PLUGIN_NAME)"`
	Model   string `json:"model,omitempty" jsonschema:"the model (default: the program's own)"`
}

func main() {
	sdk.Serve(sdk.AgentProvider[options]{
		Name:    "PLUGIN_NAME",
		Summary: "the PLUGIN_NAME coding agent",
		// The sandbox gets no variable of the host's that is not declared.
		Env: []sdk.Variable{{Name: "PLUGIN_KEY", Secret: true}},
		Run: run,
	})
}

// run starts the agent's program, with the prompt on its standard input. Give it
// the flags with which it works unattended and prints JSON lines.
func run(ctx context.Context, config sdk.Config[options], iteration *sdk.Iteration) error {
	argv := []string{cmp.Or(config.Options.Program, "PLUGIN_NAME")}
	if model := config.Options.Model; model != "" {
		argv = append(argv, "--model="+model)
	}
	return sdk.CLI{
		Argv: argv,
		Parse: func(line []byte) error {
			iteration.Emit(translate(line))
			return nil
		},
	}.Run(ctx, iteration)
}

// translate says what a line of the program's output means. Change it to match
// yours; as it stands it reads these:
//
//	{"type": "text", "text": "I will fix the test."}
//	{"type": "tool", "id": "1", "name": "shell", "text": "go test ./..."}
func translate(line []byte) sdk.Event {
	var message struct{ Type, ID, Name, Text string }
	if json.Unmarshal(line, &message) == nil {
		switch message.Type {
		case "text":
			// A completion signal counts only in Text, so that is for the agent's own words alone.
			return sdk.Text{Text: message.Text, EndsMessage: true}
		case "tool":
			return sdk.ToolCall{ID: message.ID, Name: message.Name, Input: message.Text}
		}
	}
	return sdk.Notice{Text: string(line)}
}
