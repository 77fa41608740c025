package bridgehost

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"runtime"
	"strings"
	"time"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/internal/bridge"
	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/version"
)

const (
	maxSessions            = 64
	defaultLifetimeSeconds = 15 * 60
	maxLifetimeSeconds     = 30 * 24 * 60 * 60
)

func (c *connection) status(context.Context, bridge.None) (bridge.Status, error) {
	return bridge.Status{
		Protocol: bridge.Version, Version: version.Sandcastle(), OS: runtime.GOOS, Arch: runtime.GOARCH, CPUs: runtime.NumCPU(),
		Profiles: append([]string{}, c.host.options.Config.Profiles()...), Methods: c.methodNames(), Sessions: len(c.host.shelf.leases()), MaxSessions: maxSessions,
	}, nil
}

func (c *connection) createSession(ctx context.Context, p bridge.NewSession) (made bridge.Session, err error) {
	h := c.host
	if err := h.judge(p); err != nil {
		return made, err
	}
	t := terms{Profile: p.Profile, LifetimeSeconds: min(cmp.Or(p.LifetimeSeconds, defaultLifetimeSeconds), maxLifetimeSeconds), CreatedAt: time.Now().UTC()}
	err = h.withID(ctx, cmp.Or(p.SandboxID, strings.ToLower(rand.Text()[:12])), func(s *session) error {
		if err := h.reserve(s, t); err != nil {
			return err
		}
		options := core.AcquireOptions{Dir: h.options.Dir, Profile: p.Profile, Name: s.name(), Scope: s.scope()}
		if core.NetworkMode(p.NetworkMode) == core.NetworkNone {
			options.NetworkMode = core.NetworkNone
		}
		a, err := c.acquire(ctx, s, options)
		if err == nil {
			made, err = a.describe(t), cmp.Or(checkOpen(p, a.box.NetworkMode()), a.outlast(ctx, t))
		}
		if err != nil {
			h.warn(h.destroy(context.WithoutCancel(ctx), s))
			c.forget(s.id)
		}
		return err
	})
	return made, err
}

func (h *Host) judge(p bridge.NewSession) error {
	if h.draining.Load() {
		return bridge.Errorf(bridge.CodeUnavailable, "%v: try again once it is back", errStopping)
	}
	if mode := core.NetworkMode(p.NetworkMode); mode != "" && mode != core.NetworkNone && mode != core.NetworkOpen {
		return bridge.Errorf(bridge.CodeInvalid, "networkMode cannot be %.80q: give none or open, or leave it out for the profile's", mode)
	}
	if p.LifetimeSeconds < 0 {
		return bridge.Errorf(bridge.CodeInvalid, "lifetimeSeconds cannot be negative")
	}
	options, err := h.options.Config.Options(p.Profile)
	// A repository's config is often the same at both ends, and would lead the server to itself.
	if err == nil && options.Sandbox.Name == "remote" {
		return bridge.Errorf(bridge.CodeInvalid, "on the server, that profile's sandbox is remote too: choose a profile whose sandbox is the server's own")
	}
	return err
}

func checkOpen(p bridge.NewSession, has core.NetworkMode) error {
	if core.NetworkMode(p.NetworkMode) == core.NetworkOpen && cmp.Or(has, core.NetworkOpen) != core.NetworkOpen {
		return bridge.Errorf(bridge.CodeUnavailable, "the server's profile has the network mode %s, which a client cannot widen to open: choose another profile, or another mode", has)
	}
	return nil
}

// reserve writes a new session's lease.
func (h *Host) reserve(s *session, t terms) error {
	h.admitting.Lock()
	defer h.admitting.Unlock()
	if files.Exists(s.path(".json")) {
		return bridge.Errorf(bridge.CodeConflict, "there is a session %s already: attach to it, or choose another sandboxId", s.id)
	}
	if len(h.shelf.leases()) >= maxSessions {
		return bridge.Errorf(bridge.CodeLimit, "the server has its limit of %d sessions: destroy one", maxSessions)
	}
	return s.write(t)
}

// outlast keeps a sandbox that ends by itself from doing so before its session.
func (a *attachment) outlast(ctx context.Context, t terms) error {
	if _, err := a.box.Extend(ctx, t.lifetime()); !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

func (c *connection) forget(id string) *attachment {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer delete(c.attached, id)
	return c.attached[id]
}

func (c *connection) attachSession(ctx context.Context, p bridge.InSession) (attached bridge.Session, err error) {
	err = c.host.withID(ctx, p.SandboxID, func(s *session) error {
		t, err := s.read()
		if err != nil {
			return err
		}
		a, err := c.join(ctx, s)
		if err != nil {
			return err
		}
		attached = a.describe(t)
		return c.host.renew(s, t)
	})
	return attached, err
}

func (c *connection) join(ctx context.Context, s *session) (*attachment, error) {
	if a, err := c.attachment(s.id); err == nil {
		return a, nil
	}
	options, err := s.sandbox(ctx)
	if err != nil {
		return nil, err
	}
	return c.acquire(ctx, s, options)
}

func (c *connection) detachSession(_ context.Context, p bridge.InSession) (_ bridge.None, err error) {
	if a := c.forget(p.SandboxID); a != nil {
		err = c.host.detach(a)
	}
	return bridge.None{}, err
}

func (c *connection) extendSession(ctx context.Context, p bridge.Extension) (extended bridge.Listing, err error) {
	if p.LifetimeSeconds < 1 {
		return extended, bridge.Errorf(bridge.CodeInvalid, "lifetimeSeconds must be at least 1")
	}
	err = c.host.withID(ctx, p.SandboxID, func(s *session) error {
		t, err := s.read()
		if err != nil {
			return err
		}
		t.LifetimeSeconds, t.EndsAt = min(max(t.LifetimeSeconds, p.LifetimeSeconds), maxLifetimeSeconds), time.Time{}
		extended = listing(s.lease, t)
		extended.Attached = len(s.attached) > 0
		if err := c.host.renew(s, t); err != nil {
			return err
		}
		options, err := s.sandbox(ctx)
		if err != nil {
			return err
		}
		options.Config, options.Trust, options.Lifetime = c.host.options.Config, c.host.options.Trust.Holds(ctx), t.lifetime()
		box, err := core.Acquire(ctx, options)
		if err != nil {
			return err
		}
		return box.Close(ctx)
	})
	return extended, err
}

func (c *connection) destroySession(ctx context.Context, p bridge.InSession) (removal bridge.Removal, err error) {
	err = c.host.withID(ctx, p.SandboxID, func(s *session) error {
		removal.Removed = files.Exists(s.path(".json"))
		c.forget(s.id)
		return c.host.destroy(context.WithoutCancel(ctx), s)
	})
	return removal, err
}

func (c *connection) listSessions(context.Context, bridge.None) (bridge.Listings, error) {
	all := []bridge.Listing{}
	for _, l := range c.host.shelf.leases() {
		if t, err := l.read(); err == nil { // The collector reports one that is damaged.
			all = append(all, listing(l, t))
		}
	}
	return bridge.Listings{Sessions: all}, nil
}

func listing(l lease, t terms) bridge.Listing {
	listed := bridge.Listing{SandboxID: l.id, Profile: t.Profile, Attached: t.EndsAt.IsZero(), CreatedAt: t.CreatedAt, EndsAt: t.EndsAt.UTC()}
	if listed.Attached {
		listed.EndsAt = time.Now().Add(t.lifetime()).UTC()
	}
	return listed
}
