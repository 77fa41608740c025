// Command sandcastle-plugin-agents serves every agent that is a program in the sandbox.
package main

import (
	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/claudecode"
	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/command"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func main() {
	sdk.Serve(
		claudecode.Provider,
		command.Provider,
	)
}
