// Command sandcastle-plugin-apple serves the apple sandbox provider.
package main

import (
	"github.com/sandcastle-go/sandcastle/plugins/apple/internal/provider"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func main() { sdk.Serve(provider.Apple) }
