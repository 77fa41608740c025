package tools

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/sandcastle-go/sandcastle/internal/turnstile"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// RunFunc lets a function of the caller's stand in for a sandbox. It must do as
// [sdk.Executor] says, and take a relative Dir, or none, from its workspace.
type RunFunc func(ctx context.Context, cmd sdk.Command) (sdk.Exit, error)

// Exec calls the function.
func (run RunFunc) Exec(ctx context.Context, cmd sdk.Command) (sdk.Exit, error) { return run(ctx, cmd) }

// Connection is an open sandbox, such as core.Acquire returns.
type Connection interface {
	sdk.Executor
	ID() string
	Workspace() string
	Reference() string
	Close(ctx context.Context) error
}

// LazySandbox is a sandbox that is opened by the first command that needs it.
type LazySandbox struct {
	open func(context.Context) (Connection, error)
	// turn guards closed, and opening.
	turn   turnstile.Turnstile
	closed bool
	opened atomic.Pointer[Connection]
}

// Lazy returns a sandbox that calls open when it is first used, and again only
// if that failed. With a profile and a stored reference:
//
//	box := tools.Lazy(func(ctx context.Context) (tools.Connection, error) {
//		return core.Acquire(ctx, core.AcquireOptions{Profile: "cloud", Reference: stored})
//	})
func Lazy(open func(context.Context) (Connection, error)) *LazySandbox {
	return &LazySandbox{open: open, turn: turnstile.New()}
}

// Exec opens the sandbox if need be, and runs a command in it.
func (l *LazySandbox) Exec(ctx context.Context, cmd sdk.Command) (sdk.Exit, error) {
	connection, err := l.connect(ctx)
	if err != nil {
		return sdk.Exit{}, err
	}
	return connection.Exec(ctx, cmd)
}

func (l *LazySandbox) connect(ctx context.Context) (Connection, error) {
	if err := l.turn.Enter(ctx); err != nil {
		return nil, err
	}
	defer l.turn.Leave()
	if l.closed {
		return nil, errors.New("the sandbox is closed")
	}
	if l.opened.Load() == nil {
		connection, err := l.open(ctx)
		if err != nil {
			return nil, err
		}
		l.opened.Store(&connection)
	}
	return *l.opened.Load(), nil
}

// ID is empty until the sandbox has been opened.
func (l *LazySandbox) ID() string { return l.ask(Connection.ID) }

// Workspace is empty until the sandbox has been opened.
func (l *LazySandbox) Workspace() string { return l.ask(Connection.Workspace) }

// Reference is the text to store for next time. It is empty until the sandbox has been opened.
func (l *LazySandbox) Reference() string { return l.ask(Connection.Reference) }

func (l *LazySandbox) ask(question func(Connection) string) string {
	if connection := l.opened.Load(); connection != nil {
		return question(*connection)
	}
	return ""
}

// Close lets go of the sandbox, if it was opened, by the Close of its [Connection].
// It may be called twice.
func (l *LazySandbox) Close(ctx context.Context) error {
	l.turn.Lock()
	defer l.turn.Leave()
	connection, again := l.opened.Load(), l.closed
	if l.closed = true; connection == nil || again {
		return nil
	}
	return (*connection).Close(ctx)
}
