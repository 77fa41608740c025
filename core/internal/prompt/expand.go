package prompt

import (
	"context"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

const maxParallel = 64

// Expand returns the prompt with each shell expression replaced by what run
// returns for it, less trailing newlines. The expressions run side by side.
// The first failure cancels the rest, and is returned once they have ended.
func (t *Template) Expand(ctx context.Context, run func(context.Context, Expression) (string, error)) (string, error) {
	parts := make([]string, len(t.texts)+len(t.expressions))
	var size atomic.Int64
	put := func(i int, text string) error {
		if size.Add(int64(len(text))) > Limit {
			return errTooLarge
		}
		parts[i] = text
		return nil
	}
	for i, text := range t.texts {
		if err := put(2*i, text); err != nil {
			return "", err
		}
	}

	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxParallel)
	for i, expression := range t.expressions {
		group.Go(func() error {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			output, err := run(ctx, expression)
			if err != nil {
				return err
			}
			return put(2*i+1, strings.TrimRight(output, "\n"))
		})
	}
	if err := group.Wait(); err != nil {
		return "", err
	}
	return strings.Join(parts, ""), nil
}
