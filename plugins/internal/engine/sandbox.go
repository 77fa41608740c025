package engine

import (
	"context"
	"errors"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/turnstile"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const closeLimit = time.Minute

// sandbox is a running container.
type sandbox struct {
	sdk.Tunneler
	engine *engine
	id     string
	handle []byte
	agent  *link
	// owned is set if the container ends with this connection.
	owned    bool
	hardened bool

	// rootTurn guards root, and can be waited for under a context.
	rootTurn turnstile.Turnstile
	root     *link
	rootSpec spec
}

func newSandbox(e *engine, id string, handle []byte, agent *link, root rootRecipe) *sandbox {
	return &sandbox{
		Tunneler: agent.client, engine: e, id: id, handle: handle, agent: agent,
		hardened: root.Hardened, rootTurn: turnstile.New(), rootSpec: root.spec(id),
	}
}

func (s *sandbox) Info() sdk.SandboxInfo {
	return sdk.SandboxInfo{Handle: s.handle, Workspace: workspace, Home: home}
}

func (s *sandbox) Exec(ctx context.Context, cmd sdk.Command) (sdk.Exit, error) {
	switch {
	case !cmd.Root:
		return s.agent.exec(ctx, cmd)
	case s.hardened:
		return sdk.Exit{}, sdk.Failf(sdk.FailureInvalid, "a hardened sandbox has no root: do without sudo")
	}
	return s.execAsRoot(ctx, cmd)
}

func (s *sandbox) execAsRoot(ctx context.Context, cmd sdk.Command) (sdk.Exit, error) {
	root, err := s.rootLink(ctx)
	if err != nil {
		return sdk.Exit{}, err
	}
	// This guest's own folder is /.
	cmd.Dir = absolute(cmd.Dir)
	return root.exec(ctx, cmd)
}

// Close removes an owned container too, as the engine would: all work is on the host.
func (s *sandbox) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), closeLimit)
	defer cancel()
	end := func(l *link) {
		if !s.owned {
			l.stream.finish(ctx)
		}
		l.close()
	}
	end(s.agent)
	s.rootTurn.Lock()
	defer s.rootTurn.Leave()
	if s.root != nil {
		end(s.root)
	}
	var err error
	if s.owned {
		s.engine.awaitLeaving(ctx, containerName(s.id, ""))
		err = s.engine.removeAll(ctx, s.id)
	} else if s.root != nil {
		err = s.engine.remove(ctx, s.rootSpec.name)
	}
	return errors.Join(err, s.engine.Close())
}
