package conformance

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/sandcastle-go/sandcastle/internal/pluginhost"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

const (
	// connectLimit leaves time to pull an image.
	connectLimit = 10 * time.Minute
	// detachedLifetime is also how long a suite that is killed is paid for.
	detachedLifetime = 10 * time.Minute
)

// sandboxes are those that the suite has asked for. Cases share them, since each may cost money.
type sandboxes struct {
	// dir has their folders on the host.
	dir string
	// made are those that are yet to be destroyed.
	made []*box
	// owned and detached are shared, and gone has been destroyed. Any may be nil.
	owned, detached, gone *box
	// cannotCreate keeps a provider that has failed once from being asked by every case.
	cannotCreate error
}

// box is one plugin process's connection to a sandbox.
type box struct {
	*pluginhost.Box
	provider *pluginhost.Provider
	ref      *pb.SandboxRef
	// dir is a host folder, in which the workspace is unless the sandbox is isolated.
	dir string
}

func (b *box) hostWorkspace() string { return filepath.Join(b.dir, "work é space") }

func (s *Suite) traits() *pb.SandboxTraits { return s.provider.Description.GetSandbox() }
func (s *Suite) isolation() sdk.Isolation  { return s.traits().GetIsolation() }

// declares is the need of a sandbox provider's capability.
func declares(capability string, has func(*pb.SandboxTraits) bool) need {
	return func(s *Suite) string { return unless(has(s.traits()), capability) }
}

// isolationIs is the need of one of some isolations.
func isolationIs(allowed ...sdk.Isolation) need {
	return func(s *Suite) string {
		if slices.Contains(allowed, s.isolation()) {
			return ""
		}
		return fmt.Sprintf("it does not apply to %v", s.isolation())
	}
}

// inSandbox makes a case's body of one that works in the shared sandbox.
func inSandbox(run func(context.Context, *box) error) func(context.Context, *Suite) error {
	return withSandbox(func(ctx context.Context, _ *Suite, b *box) error { return run(ctx, b) })
}

func withSandbox(run func(context.Context, *Suite, *box) error) func(context.Context, *Suite) error {
	return func(ctx context.Context, s *Suite) error {
		if b := s.owned; b != nil && (b.provider != s.provider || !s.exists(b)) {
			s.owned = nil
			s.discard(b)
		}
		if s.owned == nil && s.cannotCreate == nil {
			s.owned, s.cannotCreate = s.create(&pb.CreateRequest{})
		}
		if s.cannotCreate != nil {
			return s.cannotCreate
		}
		err := run(ctx, s, s.owned)
		if pluginhost.Lost(err) {
			s.discard(s.owned)
		}
		return err
	}
}

// create completes the request as the host would, and makes the sandbox.
func (s *Suite) create(request *pb.CreateRequest) (*box, error) {
	defer s.offTheClock()()
	request.Id = unique()
	b := &box{provider: s.provider, dir: filepath.Join(s.dir, request.GetId())}
	request.StateDir = []byte(filepath.Join(b.dir, "state"))
	b.ref = &pb.SandboxRef{Id: request.GetId(), StateDir: request.GetStateDir()}
	if err := os.MkdirAll(string(request.GetStateDir()), 0o700); err != nil {
		return nil, err
	}
	if err := b.share(request, s.isolation()); err != nil {
		return nil, err
	}
	if request.GetDetached() && s.traits().GetLifetimes() {
		request.Lifetime = durationpb.New(detachedLifetime)
	}

	s.made = append(s.made, b)
	ctx, cancel := context.WithTimeout(s.whole, connectLimit)
	defer cancel()
	var err error
	if b.Box, err = s.provider.Create(ctx, s.options, request, func(string) {}); err != nil {
		return nil, fmt.Errorf("calling Create: %w", err)
	}
	b.ref.Handle = b.GetHandle()
	return b, nil
}

// createIfEnforced skips the case if the provider refuses, as it must what it cannot enforce here.
func (s *Suite) createIfEnforced(request *pb.CreateRequest) (*box, error) {
	b, err := s.create(request)
	if pluginhost.Class(err) == sdk.FailureUnavailable && request.GetNetworkMode() != sdk.NetworkOpen {
		return nil, skip(err.Error())
	}
	return b, err
}

// attach connects a process of the plugin to a sandbox.
func (s *Suite) attach(provider *pluginhost.Provider, b *box) (*box, error) {
	defer s.offTheClock()()
	ref, err := s.fromAfar(b)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(s.whole, connectLimit)
	defer cancel()
	attached, err := provider.Attach(ctx, s.options, ref, func(string) {})
	if err != nil {
		return nil, fmt.Errorf("calling Attach: %w", err)
	}
	return &box{Box: attached, provider: provider, ref: b.ref, dir: b.dir}, nil
}

// fromAfar names a sandbox as a later host may, which for an isolated one is on another machine.
func (s *Suite) fromAfar(b *box) (*pb.SandboxRef, error) {
	ref := proto.CloneOf(b.ref)
	if s.isolation() != sdk.Isolated {
		return ref, nil
	}
	dir, err := os.MkdirTemp(b.dir, "state")
	ref.StateDir = []byte(dir)
	return ref, err
}

func (s *Suite) destroy(b *box) error {
	defer s.offTheClock()()
	if err := s.provider.Destroy(s.whole, s.options, b.ref); err != nil {
		return fmt.Errorf("calling Destroy: %w", err)
	}
	s.made, s.gone = slices.DeleteFunc(s.made, b.is), b
	return nil
}

// discard destroys a sandbox that no case needs any more, unless that has been done.
func (s *Suite) discard(b *box) {
	if s.exists(b) {
		_ = s.destroy(b) // Close tries again, and reports it.
	}
}

func (s *Suite) exists(b *box) bool { return slices.ContainsFunc(s.made, b.is) }

// is reports whether two connections are to one sandbox.
func (b *box) is(other *box) bool { return b.ref.GetId() == other.ref.GetId() }

// withDestroyed makes a case's body of one that needs a sandbox that has been destroyed.
func withDestroyed(run func(context.Context, *Suite, *box) error) func(context.Context, *Suite) error {
	return func(ctx context.Context, s *Suite) error {
		if s.gone == nil || s.gone.provider != s.provider {
			if err := withSandbox(func(_ context.Context, s *Suite, b *box) error { return s.destroy(b) })(ctx, s); err != nil {
				return err
			}
		}
		return run(ctx, s, s.gone)
	}
}
