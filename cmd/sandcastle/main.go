// Sandcastle leaves AI coding agents alone with a repository, each in a sandbox,
// and brings back their commits.
package main

import (
	"os"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/cli"
	_ "github.com/sandcastle-go/sandcastle/internal/heapfloor/early" // A short run then needs no collection.
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
