//go:build ignore

// Generate is run by `make share`. Its build tag keeps it from `go install`.
package main

import (
	"log"
	"os"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/cli"
	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/manual"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: generate DIR VERSION")
	}
	if err := manual.Write(os.Args[1], cli.Commands(), os.Args[2]); err != nil {
		log.Fatal(err)
	}
}
