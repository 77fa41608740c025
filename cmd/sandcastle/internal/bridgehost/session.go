package bridgehost

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/internal/bridge"
	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/turnstile"
)

// lockPatience outlasts another server's look at a session.
const lockPatience = 5 * time.Second

// session is what this server has of a lease: it exists while it is worked on, or has
// clients or ports.
type session struct {
	lease
	// turn is held to use the fields below, and can be waited for under a context.
	turn      turnstile.Turnstile
	forgotten bool
	held      *flock.Flock
	ports     map[portKey]*exposedPort
	// attached is changed under the host's lock too, under which it may be read.
	attached []*attachment
}

// with calls do while nothing else, in any server, works on that session.
func (h *Host) with(ctx context.Context, l lease, patience time.Duration, do func(*session) error) error {
	s, err := h.enter(ctx, l)
	if err != nil {
		return err
	}
	defer h.leave(s)
	if s.held == nil {
		if s.held, err = l.lock(ctx, patience); err != nil {
			return err
		}
	}
	return do(s)
}

// withID is with, for a client.
func (h *Host) withID(ctx context.Context, id string, do func(*session) error) error {
	l, err := h.shelf.lease(id)
	if err != nil {
		return err
	}
	return h.with(ctx, l, lockPatience, do)
}

func (h *Host) enter(ctx context.Context, l lease) (*session, error) {
	for {
		h.mu.Lock()
		s := h.sessions[l]
		if s == nil {
			s = &session{lease: l, turn: turnstile.New(), ports: map[portKey]*exposedPort{}}
			s.turn.Lock()
			h.sessions[l] = s
			h.mu.Unlock()
			return s, nil
		}
		h.mu.Unlock()
		if err := s.turn.Enter(ctx); err != nil {
			return nil, err
		}
		if !s.forgotten {
			return s, nil
		}
		s.turn.Leave()
	}
}

func (h *Host) leave(s *session) {
	defer s.turn.Leave()
	if len(s.attached) > 0 {
		return
	}
	if s.held != nil {
		if !files.Exists(s.path(".json")) {
			s.closePorts()
			_ = os.Remove(s.path(".lock")) // An empty file left behind does no harm.
		}
		_ = s.held.Unlock()
		s.held = nil
	}
	if s.forgotten = len(s.ports) == 0; s.forgotten {
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.sessions, s.lease)
	}
}

// renew writes the lease, whose time runs from now unless a client is attached.
func (h *Host) renew(s *session, t terms) error {
	if t.EndsAt = (time.Time{}); len(s.attached) == 0 {
		t.EndsAt = time.Now().Add(t.lifetime())
	}
	err := s.write(t)
	select {
	case h.sweepSoon <- struct{}{}:
	default:
	}
	return err
}

// detach ends an attachment, and starts the session's time if it was the last.
func (h *Host) detach(a *attachment) error {
	ctx := context.WithoutCancel(a.alive)
	return h.with(ctx, a.lease, lockPatience, func(s *session) error {
		if !slices.Contains(s.attached, a) {
			return nil
		}
		closeErr := h.drop(s, a, bridge.Errorf(bridge.CodeFailed, "the connection has been detached from the session %s", s.id))
		t, err := s.read()
		if err == nil {
			err = h.renew(s, t)
		}
		return errors.Join(closeErr, err)
	})
}

func (h *Host) drop(s *session, a *attachment, cause error) error {
	h.mu.Lock()
	s.attached = slices.DeleteFunc(s.attached, func(other *attachment) bool { return other == a })
	h.mu.Unlock()
	return a.close(cause)
}

// destroy removes the sandbox, and only then its lease.
func (h *Host) destroy(ctx context.Context, s *session) error {
	for len(s.attached) > 0 {
		_ = h.drop(s, s.attached[0], s.gone()) // What matters is whether the sandbox is gone.
	}
	options, err := s.sandbox(ctx)
	if err == nil {
		err = core.RemoveSandbox(ctx, options.Reference, core.SandboxQuery{Scope: options.Scope})
	}
	if err != nil && codeOf(err) != bridge.CodeGone {
		return err
	}
	if err := os.Remove(s.path(".json")); !files.Absent(err) {
		return err
	}
	return nil
}
