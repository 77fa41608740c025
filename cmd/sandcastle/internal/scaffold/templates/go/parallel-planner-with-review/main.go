// In this pipeline a planner picks the tasks that can be done side by side, and an agent
// does each on a branch of its own. Then the planner is asked again, until no task is left.
// A reviewer reads the work in the same sandbox, and can send it back.
// A task is closed once its branch has passed the check and is merged.
//
// Run it with `go -C .sandcastle run .`, and again to go on with whatever is left.
package main

import (
	"context"

	"github.com/sandcastle-go/sandcastle/core"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/scaffold/templates/go/backlog"
)

// agents is how many work at once.
const agents = 3

func main() {
	backlog.Main(func(ctx context.Context, b *backlog.Backlog, ready []core.Task) {
		b.DoAll(ctx, b.Plan(ctx, ready), agents, b.ImplementAndReview)
	})
}
