// Package deadline ends a wait in time to say why.
package deadline

import (
	"context"
	"time"
)

// Ahead is [context.WithTimeoutCause], but ends a little before ctx's own deadline at the
// latest. That is the host's, which would then say only that the plugin hangs.
func Ahead(ctx context.Context, limit time.Duration, cause error) (context.Context, context.CancelFunc) {
	if at, ok := ctx.Deadline(); ok {
		limit = min(limit, time.Until(at)/12*11)
	}
	return context.WithTimeoutCause(ctx, limit, cause)
}
