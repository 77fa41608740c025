package clientrules

import (
	"context"
	"os"
	"slices"

	"github.com/sandcastle-go/sandcastle/core"
)

// Powers are [core.Config.Powers] without the pipelines, of which a client can run none.
func Powers(ctx context.Context, config *core.Config) ([]string, error) {
	return config.Powers(ctx, core.Script{Path: os.DevNull})
}

// AsksNoMore reports whether the config's [Powers] are all among those that it had at the start,
// which are all that --trust covers: merges change the scripts that hooks run, and a server
// lives through many.
func AsksNoMore(ctx context.Context, config *core.Config, trusted []string) bool {
	powers, err := Powers(ctx, config)
	return err == nil && !slices.ContainsFunc(powers, func(power string) bool { return !slices.Contains(trusted, power) })
}
