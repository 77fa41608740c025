// Command sandcastle-plugin-podman serves the podman sandbox provider.
package main

import (
	"github.com/sandcastle-go/sandcastle/plugins/podman/internal/provider"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func main() { sdk.Serve(provider.Podman.Provider()) }
