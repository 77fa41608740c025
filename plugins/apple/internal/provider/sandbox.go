package provider

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/turnstile"
	"github.com/sandcastle-go/sandcastle/plugins/apple/internal/cli"
	"github.com/sandcastle-go/sandcastle/plugins/internal/guest"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const closeLimit = time.Minute

// sandbox is a running container.
type sandbox struct {
	sdk.Tunneler
	program      *cli.Program
	name         string
	first, agent *link

	// rootTurn guards root.
	rootTurn turnstile.Turnstile
	root     *link
}

func (s *sandbox) Info() sdk.SandboxInfo {
	return sdk.SandboxInfo{Handle: []byte(handle), Workspace: workspace, Home: home}
}

func (s *sandbox) Exec(ctx context.Context, cmd sdk.Command) (sdk.Exit, error) {
	if !cmd.Root {
		return s.agent.exec(ctx, cmd)
	}
	root, err := s.rootLink(ctx)
	if err != nil {
		return sdk.Exit{}, err
	}
	// Root's caches and settings stay out of the agent's home.
	cmd.Env = slices.Concat([]string{"HOME=/root"}, cmd.Env)
	return root.exec(ctx, cmd)
}

// rootLink returns a guest that runs as root. Most sandboxes never need one, so it
// starts on first use.
func (s *sandbox) rootLink(ctx context.Context) (_ *link, err error) {
	if err := s.rootTurn.Enter(ctx); err != nil {
		return nil, err
	}
	defer s.rootTurn.Leave()
	if s.root == nil {
		s.root, err = s.join(ctx, "--user", "0:0")
	}
	return s.root, err
}

// join starts another guest in the container.
func (s *sandbox) join(ctx context.Context, flags ...string) (*link, error) {
	return connect(ctx, s.program, slices.Concat([]string{"exec", "--interactive"}, flags, []string{s.name, guestPath})...)
}

// Close removes the container too, as the service would: all work is on the host.
func (s *sandbox) Close() error {
	// Ending the first guest ends the machine, and so any wait for root's guest.
	var closing sync.WaitGroup
	closing.Go(s.first.close)
	closing.Go(s.agent.close)
	s.rootTurn.Lock()
	s.root.close()
	s.rootTurn.Leave()
	closing.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), closeLimit)
	defer cancel()
	return s.program.Delete(ctx, s.name)
}

// link is a connection to a guest.
type link struct {
	client *guest.Client
	stream *cli.Stream
}

func connect(ctx context.Context, program *cli.Program, args ...string) (*link, error) {
	stream, err := program.Start(args...)
	if err != nil {
		return nil, err
	}
	client, err := guest.Connect(ctx, stream)
	if err != nil {
		return nil, fmt.Errorf("`container %s` failed: %w\n%s", args[0], err, stream.Wait())
	}
	return &link{client: client, stream: stream}, nil
}

func (l *link) exec(ctx context.Context, cmd sdk.Command) (sdk.Exit, error) {
	exit, err := l.client.Exec(ctx, cmd)
	if sdk.ClassOf(err) == sdk.FailureGone {
		return exit, fmt.Errorf("%w; the container was removed, its service stopped, it reached its `memory`, or a command killed the guest", err)
	}
	return exit, err
}

// close ends the guest's input, and so the guest. Whether that worked is learnt
// from the service.
func (l *link) close() {
	if l != nil {
		_ = l.client.Close()
		l.stream.Wait()
	}
}
