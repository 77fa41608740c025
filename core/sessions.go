package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/sandcastle-go/sandcastle/core/internal/sessions"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
	"github.com/sandcastle-go/sandcastle/internal/wire"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// SessionStore holds one agent's sessions, each as bytes that only that agent
// understands. See [HostSessions] and [Sandbox.Sessions].
type SessionStore interface {
	// ReadSession's error wraps [ErrNoSession] if there is none with that id.
	ReadSession(ctx context.Context, id string, to io.Writer) error
	// WriteSession replaces any session with that id.
	WriteSession(ctx context.Context, id string, from io.Reader) error
}

// TransferSession copies a session from one store to another.
func TransferSession(ctx context.Context, id string, from, to SessionStore) error {
	// Through a file, so that a failed read leaves the other store as it was.
	return sessions.Spool(
		func(file io.Writer) error { return from.ReadSession(ctx, id, file) },
		func(file io.Reader) error { return to.WriteSession(ctx, id, file) })
}

// HostSessionStore is where a repository keeps the sessions that its runs capture,
// and where [RunOptions.ResumeSession] looks.
type HostSessionStore struct{ store sessions.Store }

// HostSessions returns an agent's store in the repository that dir is in.
func HostSessions(ctx context.Context, dir string, agent sdk.AgentSpec) (*HostSessionStore, error) {
	p, err := findProject(ctx, dir)
	if err != nil {
		return nil, err
	}
	return &HostSessionStore{sessions.For(p.Repo, cmp.Or(agent.Name, defaultAgent))}, nil
}

// List returns the sessions' ids, sorted.
func (h *HostSessionStore) List() ([]string, error) { return h.store.List() }

// ReadSession implements [SessionStore].
func (h *HostSessionStore) ReadSession(ctx context.Context, id string, to io.Writer) error {
	file, err := h.store.Open(id)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(to, file)
	return errors.Join(err, context.Cause(ctx))
}

// WriteSession implements [SessionStore].
func (h *HostSessionStore) WriteSession(ctx context.Context, id string, from io.Reader) error {
	return h.store.Save(id, func(file io.Writer) error {
		_, err := io.Copy(file, from)
		return errors.Join(err, context.Cause(ctx))
	})
}

// Sessions returns the store that an agent has inside the sandbox.
func (s *Sandbox) Sessions(agent sdk.AgentSpec) SessionStore { return sandboxSessions{s, agent} }

type sandboxSessions struct {
	sandbox *Sandbox
	agent   sdk.AgentSpec
}

func (s sandboxSessions) ReadSession(ctx context.Context, id string, to io.Writer) error {
	err := s.move(ctx, id, (*pb.LocateSessionResponse).GetExport, nil, to)
	if _, absent := errors.AsType[*errandError](err); absent {
		return fmt.Errorf("%s: %w (%w)", id, ErrNoSession, err)
	}
	return err
}

func (s sandboxSessions) WriteSession(ctx context.Context, id string, from io.Reader) error {
	return s.move(ctx, id, (*pb.LocateSessionResponse).GetImport, from, io.Discard)
}

// move may run beside an agent's turn, and shares nothing with that.
func (s sandboxSessions) move(ctx context.Context, id string, command func(*pb.LocateSessionResponse) *pb.ExecStart, from io.Reader, to io.Writer) error {
	ctx, leave, err := s.sandbox.door.Enter(ctx, false)
	if err != nil {
		return fmt.Errorf("the sandbox: %w", err)
	}
	defer leave()
	r, err := s.sandbox.live.requestWithin(toIterate, RunOptions{Agent: s.agent})
	if err == nil {
		defer r.close()
		err = r.openAgent(ctx)
	}
	if err != nil {
		return err
	}
	if !r.agent.Description.GetAgent().GetSessions() {
		return refusal.Errorf("the agent %s has no sessions", r.agent.Name())
	}
	live := s.sandbox.live
	location, _, err := r.locateSession(ctx, live.situation(r, r.withoutKeys(live.givenEnv(r))), id)
	if err != nil {
		return err
	}
	return r.errand(ctx, func(ctx context.Context, start *pb.ExecStart, stdio wire.Stdio) (*pb.ExecExit, error) {
		return live.exec(ctx, r.betweenTurns(live.givenEnv(r)), start, stdio)
	}, command(location), from, to)
}
