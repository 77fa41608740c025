package core

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/sandcastle-go/sandcastle/core/internal/attachment"
	"github.com/sandcastle-go/sandcastle/core/internal/reference"
	"github.com/sandcastle-go/sandcastle/core/internal/registry"
	"github.com/sandcastle-go/sandcastle/internal/lazy"
	"github.com/sandcastle-go/sandcastle/internal/pluginhost"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

const maxScopeBytes = 1 << 10

var validSandboxName = lazy.Regexp(`^[A-Za-z0-9][\w.-]{0,63}$`)

// AcquireOptions name a detached sandbox, or describe a new one. The same options
// may be given each time: a sandbox that is recorded on this machine keeps the
// provider's options that it was made with, but for `env`.
type AcquireOptions struct {
	// Reference is what [DetachedSandbox.Reference] gave. Empty makes a new sandbox.
	Reference string
	// Scope is any text, such as a tenant's id. A reference works only in the scope
	// that it was made in.
	Scope string
	// Name is for a new sandbox, and must be unique in its scope.
	Name string

	// If Dir or Profile is set, the config nearest to Dir gives the sandbox, the network
	// mode and the variables, as does its .env. Dir need be in no repository. Without a
	// Profile, a recorded sandbox goes by the config that it was made with, if any.
	Dir, Profile string
	// Config, if it is set, stands for that file as it was when it was loaded.
	Config *Config
	// Sandbox, NetworkMode, AllowHosts and Env are as in [RunOptions], and win over the config.
	// No variable is stored.
	Sandbox     sdk.SandboxSpec
	NetworkMode NetworkMode
	AllowHosts  []string
	Env         map[string]string
	// WithholdKeys leaves out the keys and endpoints of the agents that come with Sandcastle,
	// for a sandbox that is lent to someone else.
	WithholdKeys bool
	// Lifetime is how long the sandbox lasts with nobody connected, where its provider
	// has lifetimes. Zero is the provider's default, or when reconnecting, no change.
	Lifetime time.Duration

	// OnNotice gets what a person should know, such as what is taking long.
	OnNotice func(text string)
	// Trust is as in [RunOptions].
	Trust bool
}

func (o AcquireOptions) validate() error {
	switch {
	case len(o.Scope) > maxScopeBytes || !utf8.ValidString(o.Scope):
		return refusal.Errorf("a scope must be UTF-8 text of at most %d bytes", maxScopeBytes)
	case o.Name != "" && (!validSandboxName().MatchString(o.Name) || reference.Resembles(o.Name)):
		return refusal.Errorf("%.80q cannot be a sandbox's name: use up to 64 letters, digits, dots, _ and -, unlike a reference", o.Name)
	case o.Lifetime < 0:
		return refusal.Errorf("a lifetime cannot be negative")
	}
	return nil
}

// Acquire reconnects to the sandbox that options.Reference names. With no reference
// it makes a detached sandbox: one with an empty workspace, which belongs to no
// process and no repository. A reference that cannot be honoured is a
// [ReferenceError], and never makes a sandbox. Only the acquiring is bound to ctx.
func Acquire(ctx context.Context, options AcquireOptions) (*DetachedSandbox, error) {
	a := &acquisition{AcquireOptions: options}
	connect := a.reconnect
	if options.Reference == "" {
		connect = a.create
	}
	err := options.validate()
	var hold *attachment.Hold
	if err == nil {
		hold, err = connect(ctx)
	}
	if err != nil {
		a.close()
		return nil, err
	}
	s := newDetachedSandbox(a, hold)
	if err := s.openNetwork(ctx); err != nil && options.Reference == "" {
		return nil, also(err, s.Destroy(ctx))
	} else if err != nil {
		return nil, also(err, s.Close(ctx))
	}
	return s, nil
}

func (a *acquisition) create(ctx context.Context) (*attachment.Hold, error) {
	if err := a.prepare(ctx, a.chooseNew); err != nil {
		return nil, err
	}
	provider, traits, network := a.request.sandbox, a.traits(), a.request.networkPlan()
	if !traits.GetAttach() {
		return nil, refusal.Errorf("the sandbox %s cannot be reconnected to: choose another", provider.Name())
	}
	a.record = registry.Record{
		ID: newID(), Name: a.Name, Scope: a.Scope, Provider: provider.Name(), Options: provider.options.JSON,
		Local: traits.GetIsolation() != sdk.Isolated, Repository: a.request.project.Repo.Dir, ConfigDir: a.configDir, Profile: a.Profile,
		NetworkMode: string(network.mode), AllowHosts: a.request.AllowHosts,
	}
	if err := registry.Add(ctx, a.record); errors.Is(err, registry.ErrTaken) {
		return nil, refusal.Errorf("%w; choose another, or remove that one", err)
	} else if err != nil {
		return nil, fmt.Errorf("recording the sandbox: %w", err)
	}
	a.recorded = true

	folder, _ := registry.FolderOf(a.record.ID) // It has just been made.
	create := &pb.CreateRequest{Id: a.record.ID, StateDir: []byte(folder.State()), Detached: true}
	network.apply(create, nil)
	if a.record.Local {
		create.Workspace = []byte(folder.Workspace())
	}
	if a.wantsLifetime() {
		create.Lifetime = durationpb.New(a.Lifetime)
	}
	hold, err := attachment.Take(ctx, provider.Name(), a.record.ID, func() (*pluginhost.Box, error) {
		return provider.Create(ctx, a.record.Options, create, a.notify)
	})
	if err != nil {
		return nil, also(&SandboxError{Sandbox: provider.Name(), Err: err}, a.destroy(context.WithoutCancel(ctx)))
	}
	if err := a.note(ctx, hold.GetHandle(), time.Time{}); err != nil {
		return nil, errors.Join(err, hold.Release(ctx), a.destroy(context.WithoutCancel(ctx)))
	}
	return hold, nil
}

func (a *acquisition) reconnect(ctx context.Context) (*attachment.Hold, error) {
	if err := a.follow(); err != nil {
		return nil, err
	}
	if err := a.prepare(ctx, a.chooseReferenced); err != nil {
		return nil, err
	}
	if !a.recorded && a.traits().GetIsolation() != sdk.Isolated {
		return nil, a.gone(errors.New("it has been removed, or is another user's or another machine's"))
	}
	hold, err := a.attach(ctx)
	if err != nil {
		return nil, err
	}
	var end time.Time
	if a.wantsLifetime() {
		end, err = a.request.sandbox.Extend(ctx, a.record.Options, a.ref(), a.Lifetime)
	}
	if err = cmp.Or(a.blame(err), a.note(ctx, hold.GetHandle(), end)); err != nil {
		return nil, also(err, hold.Release(ctx))
	}
	return hold, nil
}

func (a *acquisition) attach(ctx context.Context) (*attachment.Hold, error) {
	provider := a.request.sandbox
	if !a.traits().GetAttach() {
		return nil, refusal.Errorf("the sandbox %s cannot be reconnected to: reach %s with that service's own tools", provider.Name(), a.record.ID)
	}
	hold, err := attachment.Take(ctx, provider.Name(), a.record.ID, func() (*pluginhost.Box, error) {
		return provider.Attach(ctx, a.record.Options, a.ref(), a.notify)
	})
	return hold, a.blame(err)
}

func (a *acquisition) wantsLifetime() bool {
	if a.Lifetime > 0 && !a.traits().GetLifetimes() {
		a.notify(fmt.Sprintf("the sandbox %s has no lifetimes, so this one lasts until it is removed", a.record.Provider))
		return false
	}
	return a.Lifetime > 0
}

// note records what the provider has said of the sandbox, if that is news.
func (a *acquisition) note(ctx context.Context, handle []byte, end time.Time) error {
	if len(handle) == 0 {
		handle = a.record.Handle
	}
	news := !end.IsZero() || !bytes.Equal(handle, a.record.Handle)
	change := func(record *registry.Record) { record.Handle, record.EndsAt = handle, end }
	if !news {
		return nil
	}
	if change(&a.record); !a.recorded {
		return nil
	}
	return registry.Update(ctx, a.record.ID, change)
}

// destroy removes the sandbox, and only then its record.
func (a *acquisition) destroy(ctx context.Context) error {
	if err := a.request.sandbox.Destroy(ctx, a.record.Options, a.ref()); err != nil {
		return &SandboxError{Sandbox: a.record.Provider, Err: fmt.Errorf("%s could not be removed: %w", a.record.ID, err)}
	}
	if _, err := registry.FolderOf(a.record.ID); err != nil {
		return nil //nolint:nilerr // With no state folder there is no record.
	}
	return registry.Remove(ctx, a.record.ID)
}
