// Command sandcastle-plugin-remote serves the remote sandbox provider.
package main

import (
	"github.com/sandcastle-go/sandcastle/plugins/remote/internal/provider"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func main() { sdk.Serve(provider.Remote) }
