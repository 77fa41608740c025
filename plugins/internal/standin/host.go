package standin

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/sandcastle-go/sandcastle/internal/pluginhost"
	"github.com/sandcastle-go/sandcastle/internal/wire"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// patience bounds a scenario, so that a fault is a failure and not a hang.
const patience = 3 * time.Minute

// Host drives a process of the provider's plugin, as core does.
type Host struct {
	*pluginhost.Provider
	// Options are the target's, as the Provider's methods take them.
	Options []byte

	t       *testing.T
	ctx     context.Context
	subject Subject
	target  Target
	cloud   *Cloud
}

// NewHost starts the plugin, which ends with the test.
func NewHost(t *testing.T, s Subject, target Target) *Host {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	provider, err := pluginhost.Start(ctx, s.plugin(t), s.Provider, "", target.HostEnv)
	must(t, err)
	t.Cleanup(provider.Close)
	options, err := json.Marshal(target.Options)
	must(t, err)
	return &Host{Provider: provider, Options: options, t: t, ctx: ctx, subject: s, target: target, cloud: target.Cloud}
}

// Box is a sandbox that a [Host] has made.
type Box struct {
	*pluginhost.Box
	Ref *pb.SandboxRef

	host *Host
}

// TryCreate makes a sandbox, under a new id. Its Ref is set even if it fails.
func (h *Host) TryCreate(request *pb.CreateRequest) (*Box, error) {
	request.Id = newID()
	box, err := h.Create(h.ctx, h.Options, request, func(string) {})
	b := &Box{Box: box, Ref: &pb.SandboxRef{Id: request.Id}, host: h}
	if err == nil {
		b.Ref.Handle = box.GetHandle()
	}
	return b, err
}

// MustCreate makes a sandbox with the defaults.
func (h *Host) MustCreate() *Box {
	h.t.Helper()
	b, err := h.TryCreate(&pb.CreateRequest{})
	must(h.t, err)
	return b
}

func (h *Host) attach(ref *pb.SandboxRef) (*Box, error) {
	box, err := h.Attach(h.ctx, h.Options, ref, func(string) {})
	return &Box{Box: box, Ref: ref, host: h}, err
}

// machine returns the cloud's only one.
func (h *Host) machine() *Machine {
	h.t.Helper()
	machines := h.cloud.Machines()
	if len(machines) != 1 {
		h.t.Fatalf("there are %d sandboxes; want 1", len(machines))
	}
	return machines[0]
}

func (h *Host) await(what string, done func() bool) {
	h.t.Helper()
	for !done() {
		if time.Sleep(10 * time.Millisecond); h.ctx.Err() != nil {
			h.t.Fatal("gave up waiting for ", what)
		}
	}
}

// WantFailure checks an error's class, and that it says something.
func (h *Host) WantFailure(err error, class sdk.FailureClass, text string) {
	h.t.Helper()
	if got := pluginhost.Class(err); err == nil || got != class || !strings.Contains(err.Error(), text) {
		h.t.Errorf("got %v (%v)\nwant %q (%v)", err, got, text, class)
	}
}

func sh(script string) *pb.ExecStart {
	return &pb.ExecStart{Argv: wire.Bytes([]string{"sh", "-c", script})}
}

// Expect runs a script, and wants it to succeed with that output.
func (b *Box) Expect(script, want string) {
	b.host.t.Helper()
	b.expect(sh(script), "", want)
}

func (b *Box) expect(start *pb.ExecStart, input, want string) {
	t := b.host.t
	t.Helper()
	var stdout, stderr strings.Builder
	exit, err := b.Exec(b.host.ctx, start, wire.Stdio{Stdin: strings.NewReader(input), Stdout: &stdout, Stderr: &stderr})
	must(t, err)
	if got := stdout.String(); exit.GetCode() != 0 || got != want {
		t.Errorf("%s: exit %d with %.200q (%d bytes); want %.200q (%d bytes)\n%s", start.GetArgv(), exit.GetCode(), got, len(got), want, len(want), &stderr)
	}
}

// converse starts a script that prints a line when it is ready, and waits for that.
// The rest of its output ends with Exec's error, if there is one.
func (b *Box) converse(script string) (stdin io.WriteCloser, stdout io.Reader) {
	b.host.t.Helper()
	input, stdin := io.Pipe()
	output, sink := io.Pipe()
	go func() {
		_, err := b.Exec(b.host.ctx, sh(script), wire.Stdio{Stdin: input, Stdout: sink, Stderr: sink})
		sink.CloseWithError(err)
		input.Close()
	}()
	lines := bufio.NewReader(output)
	_, err := lines.ReadString('\n')
	must(b.host.t, err)
	return stdin, lines
}
