// Package provider is the native sandbox provider.
package provider

import (
	"context"
	"os"
	"runtime"

	"github.com/sandcastle-go/sandcastle/plugins/internal/limits"
	"github.com/sandcastle-go/sandcastle/plugins/internal/mounts"
	"github.com/sandcastle-go/sandcastle/plugins/native"
	"github.com/sandcastle-go/sandcastle/plugins/native/internal/view"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

type config = sdk.Config[native.Options]

// New returns the provider.
func New() sdk.SandboxProvider[native.Options] {
	return sdk.SandboxProvider[native.Options]{
		Name:               "native",
		Summary:            "Linux namespaces around the host's own programs: no daemon, image or root",
		HostEnv:            view.HostEnv,
		Isolation:          sdk.BindMount,
		Terminal:           true,
		NetworkModes:       []sdk.NetworkMode{sdk.NetworkOpen, sdk.NetworkNone},
		DefaultNetworkMode: sdk.NetworkPublic,
		Tunnels:            true,
		Limits:             true,
		Validate:           validate,
		Check:              check,
		Explain:            explain,
		Create:             create,
		Destroy:            destroy,
		Attach:             attach,
	}
}

func validate(config config) ([]string, error) {
	if _, err := limitsOf(config); err != nil {
		return nil, err
	}
	return mounts.Powers(mountsOf(config.Options), view.Bases(config.Repository, config.HostEnv))
}

func limitsOf(config config) (sdk.Limits, error) {
	l, err := limits.Parse(config.Options.CPUs, config.Options.Memory, config.Options.Pids)
	if err != nil {
		return l, sdk.Failf(sdk.FailureInvalid, "%v", err)
	}
	return l, nil
}

func explain(_ context.Context, config config) ([]string, error) {
	if runtime.GOOS != "linux" {
		return nil, nil // It would mount nothing, and check says why.
	}
	facts, err := view.Explain(view.Host{Env: config.HostEnv, Root: os.Geteuid() == 0, Repository: config.Repository, Options: mountsOf(config.Options)})
	return append(facts, explainLimits()...), err
}

func unavailable(why string) error {
	return sdk.Failf(sdk.FailureUnavailable, "the native sandbox cannot run here: %s, or use --sandbox docker", why)
}

func mountsOf(options native.Options) (all []mounts.Option) {
	for _, m := range options.Mounts {
		all = append(all, mounts.Option(m))
	}
	return all
}
