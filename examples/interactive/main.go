// Interactive lets you talk a change over with an agent, and then leaves the agent
// to finish it alone, in the same worktree and the same conversation.
package main

import (
	"context"
	"errors"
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
	worktree, err := core.CreateWorktree(ctx, core.WorktreeOptions{Branch: "design"})
	if err != nil {
		return err
	}
	err = talkThenWork(ctx, worktree)
	_, closeErr := worktree.Close(ctx)
	return errors.Join(err, closeErr)
}

func talkThenWork(ctx context.Context, worktree *core.Worktree) error {
	agent := agents.ClaudeCode()
	talk, err := worktree.Interactive(ctx, core.RunOptions{Agent: agent, Prompt: "Let us design the cache. Ask me what you need to know."})
	if err != nil {
		return err
	}
	work, err := worktree.Run(ctx, core.RunOptions{
		Agent:         agent,
		ResumeSession: talk.Iterations[0].SessionID,
		Prompt:        "Build what we agreed on, and commit it.",
		Log:           os.Stderr,
	})
	if err != nil {
		return err
	}
	fmt.Printf("%d made together and %d alone, on %s\n", len(talk.Commits), len(work.Commits), work.Branch)
	return nil
}
