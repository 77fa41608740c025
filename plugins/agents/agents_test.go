package agents_test

import (
	"encoding/json"
	"fmt"

	"github.com/sandcastle-go/sandcastle/plugins/agents"
)

func ExampleClaudeCode() {
	spec := agents.ClaudeCode(agents.Model("claude-sonnet-4-6"), agents.Effort("high"),
		agents.Env(map[string]string{"CI": "0", "TZ": "UTC"}), agents.Env(map[string]string{"CI": "1"}))
	options, _ := json.Marshal(spec.Options)
	fmt.Println(spec.Name, string(options))
	// Output: claude-code {"effort":"high","env":{"CI":"1","TZ":"UTC"},"model":"claude-sonnet-4-6"}
}

func ExampleCommand() {
	spec := agents.Command("./agent.sh")
	options, _ := json.Marshal(spec.Options)
	fmt.Println(spec.Name, string(options))
	// Output: command {"run":"./agent.sh"}
}
