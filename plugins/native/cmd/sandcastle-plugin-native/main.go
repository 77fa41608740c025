// Command sandcastle-plugin-native serves the native sandbox provider.
package main

import (
	"github.com/sandcastle-go/sandcastle/plugins/native/internal/confine"
	"github.com/sandcastle-go/sandcastle/plugins/native/internal/provider"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func main() {
	confine.EnterIfAsked()
	sdk.Serve(provider.New())
}
