// Parallel gives each task on its command line to an agent in a worktree of its
// own. Their commits are merged one lot at a time, as they finish.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"sync"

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
	tasks := os.Args[1:]
	errs := make([]error, len(tasks))
	var working sync.WaitGroup
	for i, task := range tasks {
		working.Go(func() { errs[i] = work(ctx, task) })
	}
	working.Wait()
	return errors.Join(errs...)
}

func work(ctx context.Context, task string) error {
	worktree, err := core.CreateWorktree(ctx, core.WorktreeOptions{Strategy: core.StrategyMergeToHead})
	if err != nil {
		return err
	}
	result, err := worktree.Run(ctx, core.RunOptions{Agent: agents.ClaudeCode(), Prompt: task + " Commit your work."})
	if err == nil {
		fmt.Printf("%s %s\n", result.Merge, task)
	}
	_, closeErr := worktree.Close(ctx)
	return errors.Join(err, closeErr)
}
