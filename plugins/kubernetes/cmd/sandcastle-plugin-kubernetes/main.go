// Command sandcastle-plugin-kubernetes serves the kubernetes sandbox provider.
package main

import (
	"github.com/sandcastle-go/sandcastle/plugins/kubernetes/internal/provider"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func main() { sdk.Serve(provider.Kubernetes) }
