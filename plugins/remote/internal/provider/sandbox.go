package provider

import (
	"context"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/bridge"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// endLimit is how long the server has to say that it has ended a command, or all of them.
const endLimit = 10 * time.Second

// sandbox is a session, on a connection of its own.
type sandbox struct {
	server *server
	id     string
	info   sdk.SandboxInfo
}

// open passes on the server's notices for as long as the call lasts.
func open[P any](ctx context.Context, config config, notify func(string), method bridge.Method[P, bridge.Session], params P) (*sandbox, error) {
	opening, opened := context.WithCancel(ctx)
	defer opened()
	s, err := connect(ctx, config, func(text string) {
		if notify != nil && opening.Err() == nil {
			notify(text)
		}
	})
	if err != nil {
		return nil, err
	}
	session, err := method.Call(ctx, s.Client, params)
	if err != nil {
		s.Close()
		return nil, s.failure(err)
	}
	return &sandbox{server: s, id: session.SandboxID, info: sdk.SandboxInfo{Handle: handleOf(config), Workspace: session.Workspace, Home: session.Home}}, nil
}

func (b *sandbox) Info() sdk.SandboxInfo { return b.info }

func (b *sandbox) Close() error {
	defer time.AfterFunc(endLimit, b.server.Close).Stop()
	// Hanging up does the same, but nobody learns when the commands have ended.
	_, _ = bridge.SessionDetach.Call(context.Background(), b.server.Client, bridge.InSession{SandboxID: b.id})
	b.server.Close()
	return nil
}

func (b *sandbox) Exec(ctx context.Context, cmd sdk.Command) (sdk.Exit, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	stream := b.server.NewStream()
	defer stream.Release()
	// The answer comes at once, and without it the command could not be killed.
	if _, err := bridge.RunStart.Call(context.WithoutCancel(ctx), b.server.Client, b.runOf(cmd, stream.ID)); err != nil {
		return sdk.Exit{}, b.server.failure(err)
	}
	over := make(chan struct{})
	defer close(over)
	go b.steer(ctx, cmd, stream, over)
	go func() {
		if err := feed(stream, cmd.Stdin); err != nil {
			stop(fmt.Errorf("reading the command's input: %w", err))
		}
	}()
	for {
		event, err := stream.Next()
		switch {
		case ctx.Err() != nil && (err != nil || event.Kind == bridge.EventExit):
			return sdk.Exit{}, context.Cause(ctx)
		case err != nil:
			return sdk.Exit{}, b.server.failure(err)
		case event.Error != nil:
			return sdk.Exit{}, b.server.failure(event.Error)
		case event.ExitCode != nil:
			return sdk.Exit{Code: *event.ExitCode, OutOfMemory: event.OutOfMemory, OutOfProcesses: event.OutOfProcesses}, nil
		case event.Stream == bridge.Stderr:
			_, err = cmd.Stderr.Write(event.Data.Bytes)
		default:
			_, err = cmd.Stdout.Write(event.Data.Bytes)
		}
		if err != nil {
			stop(err)
		}
	}
}

func (b *sandbox) runOf(cmd sdk.Command, id string) bridge.NewRun {
	run := bridge.NewRun{
		SandboxID: b.id, RunID: id, Argv: binary(cmd.Argv), Env: binary(cmd.Env), Dir: bridge.Data{Bytes: []byte(cmd.Dir)},
		Root: cmd.Root, KeepChildren: cmd.KeepChildren, Bulk: cmd.Bulk, Stdin: true, Binary: true, Window: bridge.ReadWindow,
	}
	if cmd.Terminal != nil {
		run.Terminal = new(sizeOf(cmd.Terminal))
	}
	return run
}

// feed fails only if reading does. A command need not take its input.
func feed(stream *bridge.Stream, stdin io.Reader) error {
	chunk := make([]byte, bridge.Chunk)
	for {
		n, err := stdin.Read(chunk)
		if _, refused := stream.Write(chunk[:n]); refused != nil {
			return nil //nolint:nilerr // The command's end tells.
		}
		if err == io.EOF {
			_ = stream.CloseWrite()
			return nil
		} else if err != nil {
			return err
		}
	}
}

// steer passes on signals and sizes, and kills the command when ctx ends.
func (b *sandbox) steer(ctx context.Context, cmd sdk.Command, stream *bridge.Stream, over <-chan struct{}) {
	client, run := b.server.Client, bridge.Run{RunID: stream.ID}
	names := map[sdk.Signal]string{sdk.SignalInterrupt: bridge.Interrupt, sdk.SignalTerminate: bridge.Terminate}
	cancelled := ctx.Done()
	for {
		select {
		case <-over:
			return
		case signal := <-cmd.Signals:
			bridge.RunSignal.Notify(client, bridge.Signal{Run: run, Signal: names[signal]})
		case size := <-cmd.Resizes:
			bridge.RunResize.Notify(client, bridge.Resize{Run: run, Size: sizeOf(size)})
		case <-cancelled:
			cancelled = nil
			defer time.AfterFunc(endLimit, stream.Release).Stop()
			bridge.RunCancel.Notify(client, run)
		}
	}
}

func binary(texts []string) []bridge.Data {
	all := make([]bridge.Data, len(texts))
	for i, text := range texts {
		all[i].Bytes = []byte(text)
	}
	return all
}

func sizeOf(size *sdk.TerminalSize) bridge.Size {
	return bridge.Size{Columns: uint16(min(size.GetColumns(), math.MaxUint16)), Rows: uint16(min(size.GetRows(), math.MaxUint16))}
}
