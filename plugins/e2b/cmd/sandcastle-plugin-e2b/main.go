// Command sandcastle-plugin-e2b serves the e2b sandbox provider.
package main

import (
	"github.com/sandcastle-go/sandcastle/plugins/e2b/internal/provider"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func main() { sdk.Serve(provider.E2B.Provider()) }
