// Sandcastle leaves AI coding agents alone with a repository, each in a sandbox,
// and brings back their commits.
package main

import (
	"os"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/cli"
	"github.com/sandcastle-go/sandcastle/internal/heapfloor"
)

func main() {
	heapfloor.Raise()
	os.Exit(cli.Main(os.Args[1:]))
}
