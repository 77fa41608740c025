// Oneshot gives an agent one task, and merges its commits into the current branch.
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

func run(ctx context.Context) error {
	result, err := core.Run(ctx, core.RunOptions{
		Agent:    agents.ClaudeCode(agents.Model("claude-sonnet-4-6")),
		Prompt:   "Fix the failing test, and commit the fix.",
		Strategy: core.StrategyMergeToHead,
		Log:      os.Stderr,
	})
	if err != nil {
		return err
	}
	fmt.Printf("%s: %d on %s\n", result.Merge, len(result.Commits), result.Branch)
	return nil
}
