// Review has one agent implement a change and another review it, in one sandbox,
// and runs the tests there in between.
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
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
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
	sandbox, err := core.CreateSandbox(ctx, core.SandboxOptions{Branch: "feature", Log: os.Stderr})
	if err != nil {
		return err
	}
	err = implementAndReview(ctx, sandbox)
	_, closeErr := sandbox.Close(ctx)
	return errors.Join(err, closeErr)
}

func implementAndReview(ctx context.Context, sandbox *core.Sandbox) error {
	if _, err := sandbox.Run(ctx, core.RunOptions{
		Agent:  agents.ClaudeCode(agents.Model("claude-sonnet-4-6")),
		Prompt: "Add a --verbose flag, with a test, and commit.",
	}); err != nil {
		return err
	}
	tests, err := sandbox.Exec(ctx, sdk.Command{Argv: []string{"make", "test"}, Stdout: os.Stderr, Stderr: os.Stderr})
	if err != nil {
		return err
	}
	review, err := sandbox.Run(ctx, core.RunOptions{
		Agent:  agents.ClaudeCode(agents.Effort("high")),
		Prompt: fmt.Sprintf("Review this branch's commits, and commit any fixes. `make test` exited with %d.", tests.Code),
	})
	if err != nil {
		return err
	}
	fmt.Printf("the tests exited with %d, and the reviewer added %d on %s\n", tests.Code, len(review.Commits), review.Branch)
	return nil
}
