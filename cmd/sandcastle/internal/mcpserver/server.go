// Package mcpserver is `sandcastle mcp`: a tool call in, a call to core, text for a model out.
package mcpserver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/clientrules"
	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/internal/printable"
	"github.com/sandcastle-go/sandcastle/internal/version"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/tools"
)

const (
	maxCalls = 64
	// maxMessageBytes has room for a file that is too large, so that the call is refused and the session lasts.
	maxMessageBytes = 128 << 20
	maxErrorBytes   = 8 << 10
)

const instructions = `Sandcastle works on this repository in sandboxes, apart from the user's own files. There are two ways.

Do it yourself: bash, read_file, edit_file and the like act in one sandbox, which the first call makes. It has a checkout of the user's last commit on a new branch, and none of their uncommitted changes. Commit what is worth keeping; sandbox_close then puts those commits in the user's repository and names the branch.

Hand it over: run_start gives a task to another coding agent, in a sandbox of its own, and returns at once. Follow it with run_status, and review it with run_diff. Several runs can go on at once.

The user's config decides what a sandbox may reach. You can only choose among its profiles: see profile_list.`

var errLeft = errors.New("the client has left")

// Options describe a server.
type Options struct {
	// Config is what the repository had when the server started.
	Config  *core.Config
	Records *core.Records
	// Unusable, unless nil, is why there are no Records, and the answer to every call.
	Unusable error
	Trust    clientrules.Trust
	// Jobs is how many runs may go on at once.
	Jobs int
	// Notify gets what the user should know, on any goroutine.
	Notify func(text string)
}

// Server serves one client.
type Server struct {
	Options
	bench bench
	runs  runs
}

// New makes no sandbox. The end of ctx stops the runs that the client starts.
func New(ctx context.Context, o Options) *Server {
	s := &Server{Options: o}
	s.bench.Server = s
	s.runs = runs{Server: s, life: ctx, turns: make(chan struct{}, o.Jobs), live: map[string]<-chan struct{}{}}
	return s
}

// Serve answers until the client leaves or ctx ends, and then closes the sandbox. Runs go on.
func (s *Server) Serve(ctx context.Context, in io.ReadCloser, out io.WriteCloser) error {
	server := mcp.NewServer(
		&mcp.Implementation{Name: "sandcastle", Title: "Sandcastle", Version: version.Sandcastle()},
		&mcp.ServerOptions{Instructions: instructions, Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}}})
	inSandbox, err := s.bench.tools()
	if err != nil {
		return err
	}
	calls := make(chan struct{}, maxCalls)
	for _, t := range slices.Concat(inSandbox, s.runs.tools()) {
		if s.Unusable != nil {
			t.Call = s.refuse
		}
		server.AddTool(t.described(), t.handler(ctx, calls))
	}
	// The SDK's Close waits for answers to be written, which a client that has stopped reading never lets them be.
	served := make(chan error, 1)
	go func() {
		served <- server.Run(ctx, &mcp.IOTransport{Reader: in, Writer: out, MaxLineLength: maxMessageBytes})
	}()
	select {
	case err = <-served:
	case <-ctx.Done():
	}
	switch {
	case ctx.Err() != nil || err == nil:
		err = nil
	case strings.Contains(err.Error(), "maximum line length"): // The SDK exports no such error.
		err = fmt.Errorf("the client sent a message above the limit of %d MiB: have it send less in one call", maxMessageBytes>>20)
	default:
		err = fmt.Errorf("the connection to the client is broken: %w", err)
	}
	return errors.Join(err, s.bench.end(ctx))
}

func (s *Server) refuse(context.Context, json.RawMessage) (string, error) {
	return "", fmt.Errorf("%w\nOnly the user can mend that, and must then start this server again", s.Unusable)
}

// Running lists the client's runs that have not ended.
func (s *Server) Running() []string { return s.runs.running() }

// Wait returns when there are none, and none can start.
func (s *Server) Wait() { s.runs.wait() }

// effect is what a call may do, by which a client decides whether to ask its user.
type effect int

const (
	reads effect = iota
	adds
	destroys
	// unbounded is a command or an agent, with whatever network the profile gives.
	unbounded
)

type tool struct {
	tools.Tool
	effect effect
}

func (t tool) described() *mcp.Tool {
	return &mcp.Tool{Name: t.Name, Description: t.Description, InputSchema: t.Schema, Annotations: &mcp.ToolAnnotations{
		ReadOnlyHint: t.effect == reads, IdempotentHint: t.effect == reads,
		DestructiveHint: new(t.effect >= destroys), OpenWorldHint: new(t.effect == unbounded),
	}}
}

// handler gives a failure as a result, since a client need not show its model an error of the protocol.
func (t tool) handler(session context.Context, calls chan struct{}) mcp.ToolHandler {
	call := func(ctx context.Context, arguments json.RawMessage) (string, error) {
		select {
		case calls <- struct{}{}:
			defer func() { <-calls }()
		default:
			return "", fmt.Errorf("%d calls are going on: wait for one to end", maxCalls)
		}
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		defer context.AfterFunc(session, func() { cancel(errLeft) })()
		return t.Call(ctx, arguments)
	}
	return func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		text, err := call(ctx, request.Params.Arguments)
		if err != nil {
			text = explain(err)
		}
		return &mcp.CallToolResult{IsError: err != nil, Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil
	}
}

func explain(err error) string {
	text := printable.Ends(err.Error(), maxErrorBytes)
	if errors.As(err, new(*core.UntrustedError)) {
		text += "\nThat is the user's decision: tell them, and do not run it yourself."
	}
	return text
}

// inJSON makes a tool whose answer is a value.
func inJSON[I, O any](name string, effect effect, description string, run func(context.Context, I) (O, error)) tool {
	return tool{effect: effect, Tool: tools.New(name, description, func(ctx context.Context, in I) (string, error) {
		out, err := run(ctx, in)
		if err != nil {
			return "", err
		}
		var text strings.Builder
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		err = encoder.Encode(out)
		return strings.TrimSpace(text.String()), err
	})}
}

type nothing struct{}

// first returns at most so many of a list, and how many more it has.
func first[T any](limit int, all []T) (some []T, more int) {
	return all[:min(limit, len(all))], max(0, len(all)-limit)
}
