package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/sandcastle-go/sandcastle/core/internal/archive"
	"github.com/sandcastle-go/sandcastle/core/internal/attachment"
	"github.com/sandcastle-go/sandcastle/core/internal/gate"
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
	gate     *gate.Gate
	network  network

	closing  sync.Once
	closeErr error
}

var _ sdk.Executor = (*DetachedSandbox)(nil)

func newDetachedSandbox(a *acquisition, hold *attachment.Hold) *DetachedSandbox {
	return &DetachedSandbox{acquired: a, hold: hold, gate: gate.New()}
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
	exit, err := s.exec(ctx, execStartOf(cmd), wire.Stdio{Stdin: cmd.Stdin, Stdout: cmd.Stdout, Stderr: cmd.Stderr, Signals: cmd.Signals, Resizes: cmd.Resizes})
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

func execStartOf(cmd sdk.Command) *pb.ExecStart {
	return &pb.ExecStart{
		Argv: wire.Bytes(cmd.Argv), Env: wire.Bytes(cmd.Env), Dir: []byte(cmd.Dir),
		Root: cmd.Root, KeepChildren: cmd.KeepChildren, Bulk: cmd.Bulk, Terminal: cmd.Terminal,
	}
}

func (s *DetachedSandbox) exec(ctx context.Context, start *pb.ExecStart, stdio wire.Stdio) (*pb.ExecExit, error) {
	ctx, leave, err := s.gate.Enter(ctx, false)
	if err != nil {
		return nil, fmt.Errorf("the sandbox: %w", err)
	}
	defer leave()
	start.Env = append(wire.Bytes(s.acquired.env.List()), start.GetEnv()...)
	stdio.Stdout, stdio.Stderr = gate.Writer(ctx, stdio.Stdout), gate.Writer(ctx, stdio.Stderr)
	exit, err := s.hold.Exec(ctx, start, stdio)
	nameShortages(exit, s.acquired.notify)
	if pluginhost.Lost(err) {
		err = &SandboxError{Sandbox: s.Provider(), Err: err}
	}
	return exit, err
}

// Copied is what came of [DetachedSandbox.CopyIn] or [DetachedSandbox.CopyOut].
type Copied struct {
	// Files counts all but folders, and Bytes their content.
	Files int   `json:"files"`
	Bytes int64 `json:"bytes"`
	// LeftOut counts what was not copied, and Reasons names the first hundred.
	LeftOut int      `json:"leftOut"`
	Reasons []string `json:"reasons,omitempty"`
}

// CopyIn copies a file or folder of the host's into the sandbox, as `cp -R` would: into
// a folder that exists or ends in a slash, and otherwise under that name. A source that
// ends in "/." stands for its content. Devices, pipes and sockets are left out.
func (s *DetachedSandbox) CopyIn(ctx context.Context, hostPath, sandboxPath string) (Copied, error) {
	copied, err := archive.In(ctx, s, hostPath, s.absolute(sandboxPath))
	if err != nil {
		err = fmt.Errorf("copying %q into the sandbox: %w", hostPath, err)
	}
	return Copied(copied), err
}

// CopyOut is CopyIn the other way. Whatever the sandbox sends, nothing is written
// outside the destination. Links that may lead out of the copy, set-uid bits and a
// .git that the destination has already are left out too.
func (s *DetachedSandbox) CopyOut(ctx context.Context, sandboxPath, hostPath string) (Copied, error) {
	if hostPath == "" {
		return Copied{}, refusal.Errorf("a copy needs a place on the host to go to")
	}
	copied, err := archive.Out(ctx, s, s.absolute(sandboxPath), hostPath)
	if err != nil {
		err = fmt.Errorf("copying %q out of the sandbox: %w", sandboxPath, err)
	}
	return Copied(copied), err
}

// absolute cleans nothing, since a last "." or "/" has a meaning.
func (s *DetachedSandbox) absolute(name string) string {
	switch {
	case strings.HasPrefix(name, "/"):
		return name
	case name == "~" || strings.HasPrefix(name, "~/"):
		return s.Home() + name[1:]
	}
	return s.Workspace() + "/" + cmp.Or(name, ".")
}

// ExposePort returns where a port of the sandbox is reached. If the provider has no
// such addresses, the refusal wraps [errors.ErrUnsupported].
func (s *DetachedSandbox) ExposePort(ctx context.Context, port uint16) (sdk.Endpoint, error) {
	ctx, leave, err := s.gate.Enter(ctx, false)
	if err != nil {
		return sdk.Endpoint{}, fmt.Errorf("the sandbox: %w", err)
	}
	defer leave()
	a := s.acquired
	if !a.traits().GetPorts() {
		return sdk.Endpoint{}, refusal.Errorf("the sandbox %s gives its ports no addresses (%w): choose a provider that does", s.Provider(), errors.ErrUnsupported)
	}
	endpoint, err := a.request.sandbox.ExposePort(ctx, a.record.Options, a.ref(), port)
	return sdk.Endpoint{URL: endpoint.GetUrl(), Headers: endpoint.GetHeaders()}, a.blame(err)
}

// Close stops this connection's commands and lets go. The sandbox and its files stay.
// A second Close returns the same. It finishes even if ctx has ended.
func (s *DetachedSandbox) Close(ctx context.Context) error {
	s.closing.Do(func() {
		s.gate.Close()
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
