package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/sandcastle-go/sandcastle/core/internal/attachment"
	"github.com/sandcastle-go/sandcastle/core/internal/door"
	"github.com/sandcastle-go/sandcastle/core/internal/terminal"
	"github.com/sandcastle-go/sandcastle/internal/pluginhost"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
	"github.com/sandcastle-go/sandcastle/internal/wire"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// DetachedSandbox is a connection to a sandbox that outlasts it. Any number may be
// open at once, in this process and in others, and each is safe for concurrent use.
type DetachedSandbox struct {
	acquired *acquisition
	hold     *attachment.Hold
	door     *door.Door
	network  network

	closing  sync.Once
	closeErr error
}

var _ sdk.Executor = (*DetachedSandbox)(nil)

func newDetachedSandbox(a *acquisition, hold *attachment.Hold) *DetachedSandbox {
	return &DetachedSandbox{acquired: a, hold: hold, door: door.New()}
}

// Reference is the text to store for a later [Acquire]. It has no secret and no
// setting. For an isolated provider it works on other machines too.
func (s *DetachedSandbox) Reference() string { return referenceTo(s.acquired.record) }

// ID is the sandbox's short name, for people and for events.
func (s *DetachedSandbox) ID() string { return s.acquired.record.ID }

// Provider is the name of the sandbox's provider.
func (s *DetachedSandbox) Provider() string { return s.acquired.record.Provider }

// Workspace is the folder in the sandbox that commands and relative paths start from.
func (s *DetachedSandbox) Workspace() string { return string(s.hold.GetWorkspace()) }

// Home is the home of the sandbox's user, which is not in the workspace.
func (s *DetachedSandbox) Home() string { return string(s.hold.GetHome()) }

// Exec runs a command. A code other than 0 is no error. What the command leaves
// running by KeepChildren lasts until this process has closed its last connection.
func (s *DetachedSandbox) Exec(ctx context.Context, cmd sdk.Command) (sdk.Exit, error) {
	exit, err := s.exec(ctx, execStartOf(cmd), stdioOf(cmd))
	return exitOf(exit), err
}

// Interactive is Exec with a person's terminal, by default the process's own, in place
// of the command's streams. If the provider has no terminals, the command gets none.
func (s *DetachedSandbox) Interactive(ctx context.Context, cmd sdk.Command, at *os.File) (sdk.Exit, error) {
	if !s.acquired.traits().GetTerminal() {
		cmd.Stdin, cmd.Stdout, cmd.Stderr = cmp.Or(at, os.Stdin), cmp.Or(at, os.Stdout), cmp.Or(at, os.Stderr)
		return s.Exec(ctx, cmd)
	}
	exit, err := terminal.Of(at).Run(ctx, execStartOf(cmd), func(ctx context.Context, start *pb.ExecStart, stdio wire.Stdio) (*pb.ExecExit, error) {
		stdio.Signals = cmd.Signals
		return s.exec(ctx, start, stdio)
	})
	return exitOf(exit), err
}

func (s *DetachedSandbox) exec(ctx context.Context, start *pb.ExecStart, stdio wire.Stdio) (*pb.ExecExit, error) {
	ctx, leave, err := s.door.Enter(ctx, false)
	if err != nil {
		return nil, fmt.Errorf("the sandbox: %w", err)
	}
	defer leave()
	start.Env = append(wire.Bytes(s.acquired.env.List()), start.GetEnv()...)
	stdio.Stdout, stdio.Stderr = door.Writer(ctx, stdio.Stdout), door.Writer(ctx, stdio.Stderr)
	exit, err := s.hold.Exec(ctx, start, stdio)
	nameShortages(exit, s.acquired.notify)
	if pluginhost.Lost(err) {
		err = &SandboxError{Sandbox: s.Provider(), Err: err}
	}
	return exit, err
}

// Extend has the sandbox last at least so long from now, or as long as it can, and
// returns when it will end. If the provider has no lifetimes, the refusal wraps
// [errors.ErrUnsupported].
func (s *DetachedSandbox) Extend(ctx context.Context, lifetime time.Duration) (time.Time, error) {
	a := s.acquired
	return withCapability(ctx, s, a.traits().GetLifetimes(), "has no lifetimes", func(ctx context.Context) (time.Time, error) {
		end, err := a.request.sandbox.Extend(ctx, a.record.Options, a.ref(), lifetime)
		return end, a.blame(err)
	})
}

// withCapability makes a call that needs a capability of the provider's.
func withCapability[T any](ctx context.Context, s *DetachedSandbox, has bool, lack string, call func(context.Context) (T, error)) (none T, err error) {
	ctx, leave, err := s.door.Enter(ctx, false)
	if err != nil {
		return none, fmt.Errorf("the sandbox: %w", err)
	}
	defer leave()
	if !has {
		return none, refusal.Errorf("the sandbox %s %s (%w): choose a provider that does", s.Provider(), lack, errors.ErrUnsupported)
	}
	return call(ctx)
}

// Close stops this connection's commands and lets go. The sandbox and its files stay.
// A second Close returns the same. It finishes even if ctx has ended.
func (s *DetachedSandbox) Close(ctx context.Context) error {
	s.closing.Do(func() {
		s.door.Close()
		s.network.close()
		s.closeErr = s.hold.Release(ctx)
		s.acquired.close()
	})
	return s.closeErr
}

// Destroy is Close, and then removes the sandbox with all its files. It may follow
// Close or itself, and finishes even if ctx has ended.
func (s *DetachedSandbox) Destroy(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	// The plugin is taken first, so that Close does not end it.
	removal := &acquisition{record: s.acquired.record}
	defer removal.close()
	err := removal.openRecorded(ctx)
	_ = s.Close(ctx) // What matters is whether the sandbox is gone.
	if err != nil {
		return err
	}
	return removal.destroy(ctx)
}
