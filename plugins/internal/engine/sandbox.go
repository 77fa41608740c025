package engine

import (
	"context"
	"errors"
	"time"

	"github.com/sandcastle-go/sandcastle/plugins/internal/guest"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const closeLimit = time.Minute

// sandbox is a running container.
type sandbox struct {
	engine *engine
	id     string
	plan   plan
	layout layout
	spec   spec
	handle []byte
	agent  *link

	// rootTurn guards root, and can be waited for under a context.
	rootTurn chan struct{}
	root     *link
}

func (s *sandbox) Info() sdk.SandboxInfo {
	return sdk.SandboxInfo{Handle: s.handle, Workspace: workspace, Home: home}
}

func (s *sandbox) Exec(ctx context.Context, cmd sdk.Command) (sdk.Exit, error) {
	if !cmd.Root {
		return s.agent.exec(ctx, cmd)
	}
	root, err := s.rootLink(ctx)
	if err != nil {
		return sdk.Exit{}, err
	}
	// This guest's own folder is /.
	cmd.Dir = absolute(cmd.Dir)
	return root.exec(ctx, cmd)
}

// Close removes the container too, as the engine would: all work is on the host.
func (s *sandbox) Close() error {
	s.agent.close()
	s.rootTurn <- struct{}{}
	if s.root != nil {
		s.root.close()
	}
	<-s.rootTurn
	ctx, cancel := context.WithTimeout(context.Background(), closeLimit)
	defer cancel()
	return errors.Join(s.engine.removeAll(ctx, s.id), s.engine.Close())
}

// link is a connection to a guest.
type link struct {
	client *guest.Client
	stream *stream
}

func (e *engine) startGuest(ctx context.Context, s spec, warn func(string)) (*link, error) {
	stream, err := e.start(ctx, s, warn)
	if err != nil {
		return nil, err
	}
	return newLink(ctx, stream)
}

func newLink(ctx context.Context, stream *stream) (*link, error) {
	client, err := guest.Connect(ctx, stream)
	if err != nil {
		_ = stream.Close()
		return nil, stream.explain(err)
	}
	return &link{client: client, stream: stream}, nil
}

func (l *link) exec(ctx context.Context, cmd sdk.Command) (sdk.Exit, error) {
	exit, err := l.client.Exec(ctx, cmd)
	if err != nil && ctx.Err() == nil && l.stream.ended.Load() {
		return exit, sdk.Failf(sdk.FailureGone, "the container has ended: it was removed, its engine stopped, or it reached its `memory` or `pids` limit (%v)", l.stream.explain(err))
	}
	return exit, err
}

// close ends the guest's input, and so the guest. Whether that worked is learnt
// from the engine.
func (l *link) close() {
	_ = l.client.Close()
	_ = l.stream.Close()
}
