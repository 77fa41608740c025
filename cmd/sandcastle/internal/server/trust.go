package server

import (
	"context"
	"os"

	"github.com/sandcastle-go/sandcastle/core"
)

// Powers are [core.Config.Powers] without the pipelines, of which a server runs none.
func Powers(ctx context.Context, config *core.Config) ([]string, error) {
	return config.Powers(ctx, core.Script{Path: os.DevNull})
}
