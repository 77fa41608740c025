package bridgehost

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/internal/bridge"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

const (
	maxCommandBytes = 2 << 20
	exitKilled      = 128 + 9
)

var errCancelled = errors.New("the run was cancelled")

func (c call) startRun(p bridge.NewRun) error {
	cmd, err := commandOf(p)
	if err != nil {
		return err
	}
	s, err := c.openStream(p.SandboxID, cmp.Or(p.RunID, strings.ToLower(rand.Text()[:12])), p.Window)
	if err != nil {
		return err
	}
	s.signals, s.resizes = make(chan sdk.Signal, 16), make(chan *sdk.TerminalSize, 1)
	cmd.Signals, cmd.Resizes = s.signals, s.resizes
	if p.Stdin {
		reader, writer := io.Pipe()
		cmd.Stdin = reader
		context.AfterFunc(s.alive, func() { _ = reader.CloseWithError(context.Cause(s.alive)) })
		c.working.Go(func() { s.feed(writer, writer.Close) })
	} else {
		s.input.Close()
	}
	done := c.host.activity.begin()
	answer(c, bridge.Run{RunID: s.id}, nil)
	c.working.Go(func() {
		defer done()
		exit := s.run(cmd, p)
		c.closeStream(s)
		s.saying.Lock()
		defer s.saying.Unlock()
		s.attachment.emit(exit)
	})
	return nil
}

func commandOf(p bridge.NewRun) (sdk.Command, error) {
	cmd := sdk.Command{Argv: texts(p.Argv), Env: texts(p.Env), Dir: string(p.Dir.Bytes), Root: p.Root, KeepChildren: p.KeepChildren, Bulk: p.Bulk}
	if (p.Command == "") == (len(p.Argv) == 0) {
		return cmd, bridge.Errorf(bridge.CodeInvalid, "run.start takes either command, which sh reads, or argv")
	} else if p.Command != "" {
		cmd.Argv = []string{"sh", "-c", p.Command}
	}
	if p.Terminal != nil {
		cmd.Terminal = sizeOf(*p.Terminal)
	}
	all := strings.Join(slices.Concat(cmd.Argv, cmd.Env, []string{cmd.Dir, p.Artifacts}), "        ") // Each takes a pointer too.
	switch artifacts := path.Clean(p.Artifacts); {
	case len(all) > maxCommandBytes:
		return cmd, bridge.Errorf(bridge.CodeLimit, "a command with its variables is at most %d MiB: pass the rest in a file", maxCommandBytes>>20)
	case strings.ContainsRune(all, 0):
		return cmd, bridge.Errorf(bridge.CodeInvalid, "a command, its folders and its variables can hold no NUL")
	case slices.ContainsFunc(cmd.Env, func(entry string) bool { return strings.Index(entry, "=") < 1 }):
		return cmd, bridge.Errorf(bridge.CodeInvalid, "each of env must be NAME=value")
	case path.IsAbs(artifacts) || strings.HasPrefix(artifacts+"/", "../"):
		return cmd, bridge.Errorf(bridge.CodeInvalid, "artifacts must be a folder in the workspace, by its relative path")
	}
	return cmd, nil
}

func texts(all []bridge.Data) []string {
	out := make([]string, len(all))
	for i, data := range all {
		out[i] = string(data.Bytes)
	}
	return out
}

func sizeOf(size bridge.Size) *sdk.TerminalSize {
	return &sdk.TerminalSize{Columns: uint32(size.Columns), Rows: uint32(size.Rows)}
}

// run returns the exit event.
func (s *stream) run(cmd sdk.Command, p bridge.NewRun) bridge.Event {
	outputTo := func(name string) *output {
		return &output{ctx: s.alive, stream: s, text: !p.Binary, event: bridge.Event{Kind: bridge.EventOutput, RunID: s.id, Stream: name}}
	}
	stdout, stderr := outputTo(bridge.Stdout), outputTo(bridge.Stderr)
	cmd.Stdout, cmd.Stderr = stdout, stderr
	reportChanges := s.watch(p)
	exit, err := s.attachment.box.Exec(s.alive, cmd)
	stdout.flush()
	stderr.flush()
	reportChanges()

	event := bridge.Event{Kind: bridge.EventExit, RunID: s.id}
	switch cause := context.Cause(s.alive); {
	case errors.Is(cause, errCancelled) && err != nil:
		event.ExitCode, event.Cancelled = new(exitKilled), true
	case err != nil:
		event.Error = describe(cmp.Or(cause, err))
	default:
		event.ExitCode, event.OutOfMemory, event.OutOfProcesses = &exit.Code, exit.OutOfMemory, exit.OutOfProcesses
	}
	return event
}

func (c *connection) running(run bridge.Run) (*stream, error) {
	s, err := c.stream(run.RunID)
	switch {
	case err != nil:
		return nil, err
	case s.signals == nil:
		return nil, bridge.Errorf(bridge.CodeInvalid, "%s is a tunnel, and no run", s.id)
	case run.SandboxID != "" && run.SandboxID != s.attachment.lease.id:
		return nil, bridge.Errorf(bridge.CodeNotFound, "the run %s is in the session %s, and not in %.80q", s.id, s.attachment.lease.id, run.SandboxID)
	}
	return s, nil
}

// signal merges, like the kernel, signals that nobody is taking.
func (s *stream) signal(signal sdk.Signal) {
	select {
	case s.signals <- signal:
	default:
	}
}

func (c call) signalRun(p bridge.Signal) error {
	signal, known := map[string]sdk.Signal{bridge.Interrupt: sdk.SignalInterrupt, bridge.Terminate: sdk.SignalTerminate}[p.Signal]
	if !known {
		return bridge.Errorf(bridge.CodeInvalid, "signal is %s or %s; run.cancel kills", bridge.Interrupt, bridge.Terminate)
	}
	s, err := c.running(p.Run)
	if err == nil {
		s.signal(signal)
		c.done(nil)
	}
	return err
}

func (c call) cancelRun(p bridge.Run) error {
	s, err := c.running(p)
	if err == nil {
		s.end(errCancelled)
		s.signal(pb.Signal_SIGNAL_KILL) // Or it would have time to end by itself.
		c.done(nil)
	}
	return err
}

func (c call) resizeRun(p bridge.Resize) error {
	s, err := c.running(p.Run)
	if err != nil {
		return err
	}
	select {
	case <-s.resizes: // Only the latest size matters.
	default:
	}
	s.resizes <- sizeOf(p.Size)
	c.done(nil)
	return nil
}
