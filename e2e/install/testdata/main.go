// This program, in a module of its own, has its argument run as an agent and merged.
package main

import (
	"context"
	"log"
	"os"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/plugins/agents"
	"github.com/sandcastle-go/sandcastle/plugins/native"
)

func main() {
	_, err := core.Run(context.Background(), core.RunOptions{
		Agent:    agents.Command(os.Args[1]),
		Sandbox:  native.New(native.Options{}),
		Prompt:   "p",
		Strategy: core.StrategyMergeToHead,
	})
	if err != nil {
		log.Fatal(err)
	}
}
