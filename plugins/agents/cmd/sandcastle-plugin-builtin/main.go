// Command sandcastle-plugin-builtin serves Sandcastle's own agent. It is a program apart
// so that no other links the models' SDKs.
package main

import (
	"github.com/sandcastle-go/sandcastle/plugins/agents/internal/builtinagent"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func main() { sdk.Serve(builtinagent.Provider) }
