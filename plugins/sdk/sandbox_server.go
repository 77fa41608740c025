package sdk

import (
	"context"
	"errors"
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
		}},
	}, p.Validate, p.Check, p.Explain)
	if err != nil {
		return nil, err
	}
	bound.create = erase(true, p.Create)
	bound.destroy = erase(true, func(ctx context.Context, config Config[O], request DestroyRequest) (struct{}, error) {
		return struct{}{}, p.Destroy(ctx, config, request)
	})
	bound.buildImage = erase(p.BuildImage != nil, p.BuildImage)
	bound.removeImage = erase(p.RemoveImage != nil, func(ctx context.Context, config Config[O], name string) (*pb.RemoveImageResponse, error) {
		image, removed, err := p.RemoveImage(ctx, config, name)
		return &pb.RemoveImageResponse{Image: image, Removed: removed}, err
	})
	return bound, nil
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
}

func (l *liveSandbox) close() error {
	<-l.made
	if l.sandbox == nil {
		return nil
	}
	return l.sandbox.Close()
}

func (s *sandboxServer) Create(request *pb.CreateRequest, stream pb.SandboxService_CreateServer) error {
	live := &liveSandbox{made: make(chan struct{})}
	defer close(live.made)
	s.mu.Lock()
	s.sandboxes[request.GetId()] = live
	s.mu.Unlock()

	send := wire.Serialize(stream.Send)
	create := CreateRequest{
		ID: request.GetId(), Workspace: string(request.GetWorkspace()),
		NetworkMode: request.GetNetworkMode(), StateDir: string(request.GetStateDir()),
		Notify: func(text string) {
			_ = send(&pb.CreateResponse{Response: &pb.CreateResponse_Notice{Notice: wire.Clip(text, wire.Chunk)}})
		},
	}
	for _, m := range request.GetMounts() {
		create.Mounts = append(create.Mounts, Mount{Host: string(m.GetHost()), Sandbox: string(m.GetSandbox()), ReadOnly: m.GetReadOnly()})
	}
	sandbox, err := call(stream.Context(), s.providers, request.GetConfig(), create, func(p *provider) erased[CreateRequest, Sandbox] { return p.create })
	if err != nil {
		return err
	}
	live.sandbox = sandbox
	info := sandbox.Info()
	return send(&pb.CreateResponse{Response: &pb.CreateResponse_Created{Created: &pb.Created{
		Handle: info.Handle, Workspace: []byte(info.Workspace), Home: []byte(info.Home),
	}}})
}

func (s *sandboxServer) Exec(stream pb.SandboxService_ExecServer) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	s.mu.Lock()
	live := s.sandboxes[first.GetSandboxId()]
	s.mu.Unlock()
	if live != nil {
		<-live.made
	}
	if live == nil || live.sandbox == nil {
		return toHost(Failf(FailureGone, "there is no sandbox %q", first.GetSandboxId()))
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
		return &pb.ExecExit{Code: int32(exit.Code)}, err
	})
}

func (s *sandboxServer) Destroy(ctx context.Context, request *pb.DestroyRequest) (*pb.DestroyResponse, error) {
	s.mu.Lock()
	live := s.sandboxes[request.GetId()]
	delete(s.sandboxes, request.GetId())
	s.mu.Unlock()

	if live != nil {
		_ = live.close() // What matters is whether the sandbox is gone, which Destroy tells.
	}
	destroy := DestroyRequest{ID: request.GetId(), Handle: request.GetHandle(), StateDir: string(request.GetStateDir())}
	_, err := call(ctx, s.providers, request.GetConfig(), destroy, func(p *provider) erased[DestroyRequest, struct{}] { return p.destroy })
	return &pb.DestroyResponse{}, err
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
