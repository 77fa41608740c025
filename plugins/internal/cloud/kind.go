package cloud

import (
	"context"
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/internal/guest"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// Kind is what sets one service apart. O is the struct of its options.
type Kind[O any] struct {
	Name, Summary string
	// Title is the service's name in messages, such as "Vercel".
	Title   string
	HostEnv []string
	// Limit says how long the service lets a sandbox last, for when one has ended.
	Limit string
	// Denies is set if the service can allow all but some ranges, as the mode public needs.
	Denies bool
	// Validate is [sdk.SandboxProvider.Validate], whose errors need no class.
	Validate func(config sdk.Config[O]) (powers []string, err error)
	// Open dials nothing. Without a key it is an [sdk.FailureLogin].
	Open func(config sdk.Config[O]) (Service, error)
}

// Provider returns the provider to serve.
func (k Kind[O]) Provider() sdk.SandboxProvider[O] {
	modes := []sdk.NetworkMode{sdk.NetworkOpen, sdk.NetworkNone, sdk.NetworkAllow}
	if k.Denies {
		modes = append(modes, sdk.NetworkPublic)
	}
	return sdk.SandboxProvider[O]{
		Name: k.Name, Summary: k.Summary, HostEnv: k.HostEnv,
		Isolation: sdk.Isolated, Root: true, Terminal: true,
		NetworkModes: modes,
		Validate:     k.validate,
		Check: func(ctx context.Context, config sdk.Config[O]) error {
			a, err := k.open(config)
			if err == nil {
				_, err = guest.Binary("amd64") // Which all three run.
			}
			if err == nil {
				_, _, err = a.List(ctx, "")
			}
			return err
		},
		Create: func(ctx context.Context, config sdk.Config[O], request sdk.CreateRequest) (sdk.Sandbox, error) {
			return with(k, config, func(a account) (sdk.Sandbox, error) { return a.create(ctx, request) })
		},
		Attach: func(ctx context.Context, config sdk.Config[O], request sdk.AttachRequest) (sdk.Sandbox, error) {
			return with(k, config, func(a account) (sdk.Sandbox, error) { return a.attach(ctx, request) })
		},
		Destroy: func(ctx context.Context, config sdk.Config[O], ref sdk.SandboxRef) error {
			a, err := k.open(config)
			if err != nil {
				return err
			}
			return a.destroy(ctx, ref)
		},
		Extend: func(ctx context.Context, config sdk.Config[O], ref sdk.SandboxRef, lifetime time.Duration) (time.Time, error) {
			return with(k, config, func(a account) (time.Time, error) { return a.extend(ctx, ref, lifetime) })
		},
		List: func(ctx context.Context, config sdk.Config[O]) ([]sdk.Listing, error) {
			return with(k, config, func(a account) ([]sdk.Listing, error) { return a.list(ctx) })
		},
		ExposePort: func(ctx context.Context, config sdk.Config[O], ref sdk.SandboxRef, port uint16) (sdk.Endpoint, error) {
			return with(k, config, func(a account) (sdk.Endpoint, error) { return a.expose(ctx, ref, port) })
		},
	}
}

func (k Kind[O]) validate(config sdk.Config[O]) ([]string, error) {
	powers, err := k.Validate(config)
	if err != nil {
		return nil, sdk.Failf(sdk.FailureInvalid, "%v", err)
	}
	return powers, nil
}

func (k Kind[O]) open(config sdk.Config[O]) (account, error) {
	if _, err := k.validate(config); err != nil {
		return account{}, err
	}
	service, err := k.Open(config)
	return account{Service: service, title: k.Title, limit: k.Limit}, err
}

func with[O, R any](k Kind[O], config sdk.Config[O], do func(account) (R, error)) (none R, err error) {
	a, err := k.open(config)
	if err != nil {
		return none, err
	}
	return do(a)
}
