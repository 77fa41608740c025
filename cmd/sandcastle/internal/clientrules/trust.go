package clientrules

import (
	"context"
	"slices"

	"github.com/sandcastle-go/sandcastle/core"
)

// AsksNoMore reports whether the config's powers are all among those that it had at the start,
// which are all that --trust covers: merges change the scripts that hooks run, and a server
// lives through many.
func AsksNoMore(ctx context.Context, config *core.Config, trusted []string) bool {
	powers, err := config.Powers(ctx)
	return err == nil && !slices.ContainsFunc(powers, func(power string) bool { return !slices.Contains(trusted, power) })
}
