package provider

import (
	"context"
	"errors"
	"net"
	"sync"

	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

func (s *sandbox) Dial(ctx context.Context, port uint16) (sdk.Conn, error) {
	l, err := s.reach(ctx)
	if err != nil {
		return nil, err
	}
	return l.Dial(ctx, port)
}

func (s *sandbox) Listen(ctx context.Context, port uint16) (sdk.Listener, error) {
	through, err := s.reach(ctx)
	if err != nil {
		return nil, err
	}
	held, err := through.Listen(ctx, port)
	if err != nil {
		return nil, err
	}
	l := &listener{sandbox: s, port: held.Port(), through: through, held: held}
	l.open, l.stop = context.WithCancelCause(s.alive)
	return l, nil
}

// listener opens its port again when the link has dropped, so that the commands that
// follow still have the proxy.
type listener struct {
	sandbox *sandbox
	port    uint16
	open    context.Context
	stop    context.CancelCauseFunc

	mu      sync.Mutex
	through *link
	held    sdk.Listener
}

func (l *listener) Port() uint16 { return l.port }

func (l *listener) Accept() (sdk.Conn, error) {
	for {
		held, through, err := l.current()
		if err != nil {
			return nil, err
		}
		if conn, err := held.Accept(); err == nil || !through.broken() {
			return conn, err
		}
	}
}

func (l *listener) current() (sdk.Listener, *link, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.through.broken() {
		return l.held, l.through, nil
	}
	err := persist(l.open, l.open, func(ctx context.Context) error {
		through, err := l.sandbox.reach(ctx)
		if err != nil {
			return err
		}
		held, err := through.Listen(ctx, l.port)
		if err != nil {
			return errors.New(err.Error()) // No Failure, so it is tried again: the last guest may still hold the port.
		}
		l.through, l.held = through, held
		return nil
	})
	return l.held, l.through, err
}

func (l *listener) Close() error {
	l.stop(net.ErrClosed)
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.held.Close()
}
