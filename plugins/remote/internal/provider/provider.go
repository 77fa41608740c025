// Package provider makes sandboxes on another machine, as a client of its bridge.
package provider

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/bridge"
	"github.com/sandcastle-go/sandcastle/internal/suggest"
	"github.com/sandcastle-go/sandcastle/plugins/remote"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const (
	// defaultLifetime lets a laptop that was shut come back for its work.
	defaultLifetime = 24 * time.Hour
	// handleVersion starts a handle, whose rest is the server's address.
	handleVersion = "1:"
)

type config = sdk.Config[remote.Options]

// Remote is the provider. What the server's own provider lacks is refused when it is asked for.
var Remote = sdk.SandboxProvider[remote.Options]{
	Name:         "remote",
	Summary:      "a sandbox of another machine's `sandcastle serve`, with the work synced in and out",
	HostEnv:      []string{urlVariable, tokenVariable, "HOME"},
	Isolation:    sdk.Isolated,
	Root:         true,
	Terminal:     true,
	Tunnels:      true,
	NetworkModes: []sdk.NetworkMode{sdk.NetworkOpen, sdk.NetworkNone},
	Validate:     validate,
	Check:        check,
	Explain:      explain,
	Create:       create,
	Attach:       attach,
	Destroy:      destroy,
	Extend:       extend,
	List:         list,
	ExposePort:   exposePort,
}

// ask makes one call on a connection of its own.
func ask[P, R any](ctx context.Context, config config, method bridge.Method[P, R], params P) (result R, err error) {
	s, err := connect(ctx, config, nil)
	if err != nil {
		return result, err
	}
	defer s.Close()
	result, err = method.Call(ctx, s.Client, params)
	return result, s.failure(err)
}

func check(ctx context.Context, config config) error {
	status, err := ask(ctx, config, bridge.HostStatus, bridge.None{})
	if profile := config.Options.Profile; err == nil && profile != "" && !slices.Contains(status.Profiles, profile) {
		return sdk.Failf(sdk.FailureInvalid, "the server has no profile %.80q: %s", profile, suggest.Hint(profile, status.Profiles))
	}
	return err
}

func explain(ctx context.Context, config config) ([]string, error) {
	status, err := ask(ctx, config, bridge.HostStatus, bridge.None{})
	if err != nil {
		return nil, nil //nolint:nilerr // Check says why.
	}
	return []string{
		fmt.Sprintf("%s: Sandcastle %s on %s/%s, %d processors", addressOf(config), status.Version, status.OS, status.Arch, status.CPUs),
		fmt.Sprintf("%d of %d sessions in use; profiles: %s", status.Sessions, status.MaxSessions, cmp.Or(strings.Join(status.Profiles, ", "), "none")),
	}, nil
}

func create(ctx context.Context, config config, request sdk.CreateRequest) (sdk.Sandbox, error) {
	return open(ctx, config, request.Notify, bridge.SessionCreate, bridge.NewSession{
		SandboxID: request.ID, Profile: config.Options.Profile, LifetimeSeconds: seconds(cmp.Or(request.Lifetime, defaultLifetime)),
		NetworkMode: map[sdk.NetworkMode]string{sdk.NetworkNone: "none", sdk.NetworkOpen: "open"}[request.NetworkMode],
	})
}

func attach(ctx context.Context, config config, request sdk.AttachRequest) (sdk.Sandbox, error) {
	box, err := open(ctx, config, request.Notify, bridge.SessionAttach, bridge.InSession{SandboxID: request.ID})
	if sdk.ClassOf(err) == sdk.FailureGone {
		err = cmp.Or(elsewhere(config, request.SandboxRef), err)
	}
	return box, err
}

func destroy(ctx context.Context, config config, ref sdk.SandboxRef) error {
	removal, err := ask(ctx, config, bridge.SessionDestroy, bridge.InSession{SandboxID: ref.ID})
	if err == nil && !removal.Removed {
		return elsewhere(config, ref)
	}
	return err
}

// elsewhere keeps a sandbox from being given up because another server does not know it.
func elsewhere(config config, ref sdk.SandboxRef) error {
	made, known := strings.CutPrefix(string(ref.Handle), handleVersion)
	if !known || made == addressOf(config) {
		return nil
	}
	return sdk.Failf(sdk.FailureInvalid, "the sandbox %s was made at %.200q, and %s does not have it: set %s to that address", ref.ID, made, addressOf(config), urlVariable)
}

func extend(ctx context.Context, config config, ref sdk.SandboxRef, lifetime time.Duration) (time.Time, error) {
	listing, err := ask(ctx, config, bridge.SessionExtend, bridge.Extension{SandboxID: ref.ID, LifetimeSeconds: seconds(lifetime)})
	return listing.EndsAt, err
}

func list(ctx context.Context, config config) (all []sdk.Listing, err error) {
	listings, err := ask(ctx, config, bridge.SessionList, bridge.None{})
	for _, l := range listings.Sessions {
		state := "detached"
		if l.Attached {
			state = "attached"
		}
		all = append(all, sdk.Listing{ID: l.SandboxID, Handle: handleOf(config), State: state, CreatedAt: l.CreatedAt, EndsAt: l.EndsAt})
	}
	return all, err
}

func exposePort(ctx context.Context, config config, ref sdk.SandboxRef, port uint16) (sdk.Endpoint, error) {
	box, err := open(ctx, config, nil, bridge.SessionAttach, bridge.InSession{SandboxID: ref.ID})
	if err != nil {
		return sdk.Endpoint{}, err
	}
	defer box.Close()
	endpoint, err := bridge.PortExpose.Call(ctx, box.server.Client, bridge.AtPort{SandboxID: ref.ID, Port: port})
	return sdk.Endpoint{URL: endpoint.URL, Headers: endpoint.Headers}, box.server.failure(err)
}

func handleOf(config config) []byte { return []byte(handleVersion + addressOf(config)) }

func seconds(d time.Duration) int64 { return int64((d-1)/time.Second) + 1 }
