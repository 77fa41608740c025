package server

import (
	"context"
	"os"
	"slices"

	"github.com/sandcastle-go/sandcastle/core"
)

// Powers are [core.Config.Powers] without the pipelines, of which a server runs none.
func Powers(ctx context.Context, config *core.Config) ([]string, error) {
	return config.Powers(ctx, core.Script{Path: os.DevNull})
}

// trusts reports whether work may begin without a recorded agreement. Under --trust it may,
// until the files ask for more than they did at the start: merges change the scripts that
// hooks run, and a server lives through many.
func (s *Server) trusts(ctx context.Context) bool {
	if !s.Trust || s.Records == nil {
		return s.Trust
	}
	return AsksNoMore(ctx, s.Config, s.Trusted)
}

// AsksNoMore reports whether the config's [Powers] are all among those that are trusted.
func AsksNoMore(ctx context.Context, config *core.Config, trusted []string) bool {
	powers, err := Powers(ctx, config)
	return err == nil && !slices.ContainsFunc(powers, func(power string) bool { return !slices.Contains(trusted, power) })
}
