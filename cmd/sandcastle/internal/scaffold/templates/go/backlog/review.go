package backlog

import (
	"context"
	"fmt"

	"github.com/sandcastle-go/sandcastle/core"
)

// reviews is how often a task may be rejected before it is given up.
const reviews = 2

// ImplementAndReview is the Work of an agent, and of a reviewer who can send it back.
func (b *Backlog) ImplementAndReview(ctx context.Context, sandbox *core.Sandbox, task core.Task) error {
	var review struct {
		Approved bool   `json:"approved"`
		Feedback string `json:"feedback"`
	}
	options := b.about(task, "review.md")
	options.MaxIterations, options.OutputTag, options.Output, options.OutputRetries = 1, "review", core.Into(&review), 2
	for range reviews {
		if err := b.Implement(ctx, sandbox, task); err != nil {
			return err
		}
		if _, err := sandbox.Run(ctx, options); err != nil || review.Approved {
			return err
		}
		task.Body += "\n\nA reviewer has rejected the work so far:\n" + review.Feedback
	}
	return fmt.Errorf("the reviewer rejected %s: %s", task.Branch, review.Feedback)
}
