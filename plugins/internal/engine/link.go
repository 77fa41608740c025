package engine

import (
	"context"
	"strings"

	"github.com/docker/docker/api/types/container"

	"github.com/sandcastle-go/sandcastle/plugins/internal/guest"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// Podman's detach keys cannot be switched off for an exec. It holds a first key back
// until more follows, so a stream adds an empty frame to one that ends in it. And it
// detaches only if each key comes alone, which for so many they never do.
const detachKey = 0x10

var detachKeys = strings.Repeat("ctrl-p,", 31) + "ctrl-p"

// link is a connection to a guest.
type link struct {
	client *guest.Client
	stream *stream
}

func (e *engine) startGuest(ctx context.Context, s spec, warn func(string)) (*link, error) {
	stream, err := e.start(ctx, s, warn)
	if err != nil {
		return nil, err
	}
	return newLink(ctx, stream)
}

// execGuest starts one more guest in a running container. It ends with its input.
func (e *engine) execGuest(ctx context.Context, name string) (*link, error) {
	exec, err := e.ContainerExecCreate(ctx, name, container.ExecOptions{
		Cmd: []string{guestPath}, AttachStdin: true, AttachStdout: true, AttachStderr: true, DetachKeys: detachKeys,
	})
	if err != nil {
		return nil, err
	}
	attached, err := e.ContainerExecAttach(ctx, exec.ID, container.ExecAttachOptions{})
	if err != nil {
		return nil, err
	}
	stream := newStream(attached)
	stream.padded = e.podman
	return newLink(ctx, stream)
}

func newLink(ctx context.Context, stream *stream) (*link, error) {
	client, err := guest.Connect(ctx, stream)
	if err != nil {
		_ = stream.Close()
		return nil, stream.explain(err)
	}
	return &link{client: client, stream: stream}, nil
}

func (l *link) exec(ctx context.Context, cmd sdk.Command) (sdk.Exit, error) {
	exit, err := l.client.Exec(ctx, cmd)
	if err != nil && ctx.Err() == nil && l.stream.ended() {
		return exit, sdk.Failf(sdk.FailureGone, "the container has ended: it was removed, its engine stopped, or it reached its `memory` or `pids` limit (%v)", l.stream.explain(err))
	}
	return exit, err
}

// close ends the guest's input, and so the guest. Whether that worked is learnt
// from the engine.
func (l *link) close() {
	_ = l.client.Close()
	_ = l.stream.Close()
}
