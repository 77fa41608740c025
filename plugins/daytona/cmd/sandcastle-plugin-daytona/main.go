// Command sandcastle-plugin-daytona serves the daytona sandbox provider.
package main

import (
	"github.com/sandcastle-go/sandcastle/plugins/daytona/internal/provider"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func main() { sdk.Serve(provider.Daytona.Provider()) }
