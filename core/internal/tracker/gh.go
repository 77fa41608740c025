package tracker

import (
	"context"

	"github.com/sandcastle-go/sandcastle/core/internal/project"
)

// GH runs gh as the tracker github does, and returns what it prints.
func GH(ctx context.Context, p project.Project, args ...string) ([]byte, error) {
	return host{dir: p.Base()}.tool(ctx, "gh", args...)
}
