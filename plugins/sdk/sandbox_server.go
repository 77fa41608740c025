package sdk

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/sandcastle-go/sandcastle/internal/wire"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

func (p SandboxProvider[O]) bind() (*provider, error) {
	if p.Create == nil || p.Destroy == nil || p.Isolation == pb.Isolation_ISOLATION_UNSPECIFIED {
		return nil, errors.New("a sandbox provider needs Isolation, Create and Destroy")
	}
	if (p.BuildImage == nil) != (p.RemoveImage == nil) {
		return nil, errors.New("a sandbox provider has both BuildImage and RemoveImage, or neither")
	}
	bound, err := bindCommon(&pb.Provider{
		Name: p.Name, Summary: p.Summary, HostEnv: p.HostEnv,
		Kind: &pb.Provider_Sandbox{Sandbox: &pb.SandboxTraits{
			Isolation: p.Isolation, Root: p.Root, Terminal: p.Terminal, NetworkModes: p.NetworkModes, Images: p.BuildImage != nil,
			Attach: p.Attach != nil, Lifetimes: p.Extend != nil, List: p.List != nil, Ports: p.ExposePort != nil,
			Tunnels: p.Tunnels, DefaultNetworkMode: p.DefaultNetworkMode, Limits: p.Limits,
		}},
	}, p.Validate, p.Check, p.Explain)
	if err != nil {
		return nil, err
	}
	bound.create = erase(true, func(ctx context.Context, config Config[O], request CreateRequest) (Sandbox, error) {
		if err := p.canEnforce(request); err != nil {
			return nil, err
		}
		return p.Create(ctx, config, request)
	})
	bound.destroy = erase(true, func(ctx context.Context, config Config[O], sandbox SandboxRef) (struct{}, error) {
		return struct{}{}, p.Destroy(ctx, config, sandbox)
	})
	p.bindReconnecting(bound)
	bound.buildImage = erase(p.BuildImage != nil, p.BuildImage)
	bound.removeImage = erase(p.RemoveImage != nil, func(ctx context.Context, config Config[O], name string) (*pb.RemoveImageResponse, error) {
		image, removed, err := p.RemoveImage(ctx, config, name)
		return &pb.RemoveImageResponse{Image: image, Removed: removed}, err
	})
	return bound, nil
}

// canEnforce keeps a provider from passing over a restriction that it has never heard of.
func (p SandboxProvider[O]) canEnforce(request CreateRequest) error {
	switch mode := request.NetworkMode; {
	case mode != NetworkDefault && mode != NetworkOpen && !slices.Contains(p.NetworkModes, mode):
		return Failf(FailureUnavailable, "the sandbox %s cannot enforce %v: choose another", p.Name, mode)
	case request.Limits != Limits{} && !p.Limits:
		return Failf(FailureUnavailable, "the sandbox %s cannot enforce limits: choose another", p.Name)
	}
	return nil
}

// sandboxServer serves SandboxService, and knows the live sandboxes.
type sandboxServer struct {
	pb.UnimplementedSandboxServiceServer
	providers providers

	mu        sync.Mutex
	sandboxes map[string]*liveSandbox
}

// liveSandbox is entered before it is made, so that a Destroy which overtakes a
// cancelled Create waits for it instead of missing what it makes.
type liveSandbox struct {
	made    chan struct{}
	sandbox Sandbox // nil if Create failed
	ports   heldPorts
}

func (l *liveSandbox) close() error {
	<-l.made
	if l.sandbox == nil {
		return nil
	}
	l.ports.failAll(Failf(FailureGone, "the sandbox was closed"))
	return l.sandbox.Close()
}

// connect enters a sandbox in place of any earlier connection to it.
func (s *sandboxServer) connect(id string, open func() (Sandbox, error)) (*pb.Created, error) {
	live := &liveSandbox{made: make(chan struct{})}
	defer close(live.made)
	s.mu.Lock()
	earlier := s.sandboxes[id]
	s.sandboxes[id] = live
	s.mu.Unlock()
	if earlier != nil {
		_ = earlier.close() // It is being replaced because it is of no more use.
	}
	sandbox, err := open()
	if err != nil {
		return nil, err
	}
	live.sandbox = sandbox
	info := sandbox.Info()
	return &pb.Created{Handle: info.Handle, Workspace: []byte(info.Workspace), Home: []byte(info.Home)}, nil
}

func (s *sandboxServer) disconnect(id string) error {
	s.mu.Lock()
	live := s.sandboxes[id]
	delete(s.sandboxes, id)
	s.mu.Unlock()
	if live == nil {
		return nil
	}
	return live.close()
}

func (s *sandboxServer) Create(request *pb.CreateRequest, stream pb.SandboxService_CreateServer) error {
	send := wire.Serialize(stream.Send)
	create := CreateRequest{
		ID: request.GetId(), Workspace: string(request.GetWorkspace()),
		NetworkMode: request.GetNetworkMode(), StateDir: string(request.GetStateDir()),
		AllowHosts: request.GetAllowHosts(), Limits: limitsFromWire(request.GetLimits()), Image: request.GetImage(),
		Detached: request.GetDetached(), Lifetime: request.GetLifetime().AsDuration(),
		Notify: func(text string) {
			_ = send(&pb.CreateResponse{Response: &pb.CreateResponse_Notice{Notice: clip(text)}})
		},
	}
	for _, m := range request.GetMounts() {
		create.Mounts = append(create.Mounts, Mount{Host: string(m.GetHost()), Sandbox: string(m.GetSandbox()), ReadOnly: m.GetReadOnly()})
	}
	created, err := s.connect(create.ID, func() (Sandbox, error) {
		return call(stream.Context(), s.providers, request.GetConfig(), create, func(p *provider) erased[CreateRequest, Sandbox] { return p.create })
	})
	if err != nil {
		return err
	}
	return send(&pb.CreateResponse{Response: &pb.CreateResponse_Created{Created: created}})
}

func limitsFromWire(l *pb.Limits) Limits {
	return Limits{
		MemoryBytes: int64(min(l.GetMemoryBytes(), math.MaxInt64)), Processes: int64(l.GetProcesses()), CPUs: l.GetCpus(),
		TmpBytes: int64(min(l.GetTmpBytes(), math.MaxInt64)), Hardened: l.GetHardened(),
	}
}

func (s *sandboxServer) find(id string) (*liveSandbox, error) {
	s.mu.Lock()
	live := s.sandboxes[id]
	s.mu.Unlock()
	if live != nil {
		<-live.made
	}
	if live == nil || live.sandbox == nil {
		return nil, Failf(FailureGone, "there is no sandbox %q", id)
	}
	return live, nil
}

func (s *sandboxServer) Exec(stream pb.SandboxService_ExecServer) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	live, err := s.find(first.GetSandboxId())
	if err != nil {
		return toHost(err)
	}

	ctx, cancel := context.WithCancel(stream.Context())
	defer cancel()
	callee := wire.NewCallee(func(output *pb.ExecOutput) error { return stream.Send(&pb.ExecResponse{Output: output}) })
	go func() {
		for {
			request, err := stream.Recv()
			if err != nil {
				return // If the stream broke, its context has ended too.
			}
			if callee.Deliver(request.GetInput()) != nil {
				cancel()
			}
		}
	}()
	return callee.Serve(ctx, first.GetInput().GetStart(), func(ctx context.Context, start *pb.ExecStart, stdio wire.Stdio) (*pb.ExecExit, error) {
		if len(start.GetArgv()) == 0 {
			return nil, Failf(FailureInvalid, "a command needs a program to run")
		}
		exit, err := live.sandbox.Exec(ctx, commandFromWire(start, stdio))
		return exit.toWire(), err
	})
}

func (s *sandboxServer) Destroy(ctx context.Context, request *pb.DestroyRequest) (*pb.DestroyResponse, error) {
	sandbox := refFromWire(request.GetSandbox())
	_ = s.disconnect(sandbox.ID) // What matters is whether the sandbox is gone, which Destroy tells.
	_, err := call(ctx, s.providers, request.GetConfig(), sandbox, func(p *provider) erased[SandboxRef, struct{}] { return p.destroy })
	return &pb.DestroyResponse{}, err
}

func refFromWire(ref *pb.SandboxRef) SandboxRef {
	return SandboxRef{ID: ref.GetId(), Handle: ref.GetHandle(), StateDir: string(ref.GetStateDir())}
}

// closeAll ends the processes of every sandbox that the host did not destroy.
func (s *sandboxServer) closeAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	var closing sync.WaitGroup
	for _, live := range s.sandboxes {
		closing.Go(func() { _ = live.close() }) // Nobody is left to tell.
	}
	closing.Wait()
	clear(s.sandboxes)
}
