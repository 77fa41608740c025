// Command sandcastle-plugin-none serves the provider that runs commands on the host.
package main

import (
	"github.com/sandcastle-go/sandcastle/plugins/none/internal/provider"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func main() { sdk.Serve(provider.New()) }
