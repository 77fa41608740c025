// Command sandcastle-plugin-docker serves the docker sandbox provider.
package main

import (
	"github.com/sandcastle-go/sandcastle/plugins/docker/internal/provider"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func main() { sdk.Serve(provider.Docker.Provider()) }
