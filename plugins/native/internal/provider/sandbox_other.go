//go:build !linux

package provider

import (
	"context"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func check(context.Context, config) error { return unavailable("it needs Linux; run it there") }

func create(ctx context.Context, config config, _ sdk.CreateRequest) (sdk.Sandbox, error) {
	return nil, check(ctx, config)
}

func attach(ctx context.Context, config config, _ sdk.AttachRequest) (sdk.Sandbox, error) {
	return nil, check(ctx, config)
}

func explainLimits() []string { return nil }

// destroy succeeds, since no sandbox can have been made.
func destroy(context.Context, config, sdk.SandboxRef) error { return nil }
