// In this pipeline an agent does the tasks one after another, each on a branch of its own.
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

func main() {
	backlog.Main(func(ctx context.Context, b *backlog.Backlog, ready []core.Task) {
		b.Do(ctx, ready[0], b.ImplementAndReview)
	})
}
