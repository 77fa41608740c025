// Command sandcastle-plugin-vercel serves the vercel sandbox provider.
package main

import (
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
	"github.com/sandcastle-go/sandcastle/plugins/vercel/internal/provider"
)

func main() { sdk.Serve(provider.Vercel.Provider()) }
