// Typed asks an agent for a plan, and gets it as a Go value.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/plugins/agents"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

type plan struct {
	Tasks []struct {
		Title string `json:"title"`
		Hours int    `json:"hours" jsonschema:"a rough estimate"`
	} `json:"tasks"`
}

func run(ctx context.Context) error {
	var p plan
	output := core.Into(&p)
	if _, err := core.Run(ctx, core.RunOptions{
		Agent:         agents.ClaudeCode(),
		Prompt:        "Plan the work in TODO.md, and change nothing. Answer in <plan> tags, with JSON of this schema: " + output.Schema(),
		Strategy:      core.StrategyMergeToHead,
		OutputTag:     "plan",
		Output:        output,
		OutputRetries: 2,
	}); err != nil {
		return err
	}
	for _, task := range p.Tasks {
		fmt.Printf("%dh %s\n", task.Hours, task.Title)
	}
	return nil
}
