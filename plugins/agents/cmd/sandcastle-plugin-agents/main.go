// Command sandcastle-plugin-agents serves every agent that is a program in the sandbox.
package main

import (
	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/claudecode"
	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/codex"
	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/command"
	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/copilot"
	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/cursor"
	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/gemini"
	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/opencode"
	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/pi"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func main() {
	sdk.Serve(
		claudecode.Provider,
		codex.Provider,
		command.Provider,
		copilot.Provider,
		cursor.Provider,
		gemini.Provider,
		opencode.Provider,
		pi.Provider,
	)
}
