// Loop has an agent work through a to-do list, one item an iteration, in a
// worktree that has the project's packages.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"time"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/core/event"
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
		Agent:         agents.ClaudeCode(),
		Prompt:        "Do one item of TODO.md, tick it, and commit. When none is left, print " + core.DefaultCompletionSignal,
		MaxIterations: 10,
		Branch:        "todo",
		Copy:          []string{"node_modules"},
		Hooks: core.Hooks{Sandbox: core.SandboxHooks{OnSandboxReady: []core.Hook{
			{Command: "make setup", Timeout: 5 * time.Minute},
		}}},
		OnEvent: func(e event.Event) {
			if e.Kind == event.KindCommits {
				fmt.Printf("iteration %d committed %d\n", e.Iteration, len(e.Commits))
			}
		},
	})
	if err != nil {
		return err
	}
	fmt.Println(result.Status, "on", result.Branch)
	return nil
}
