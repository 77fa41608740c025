package mcpserver

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/clientrules"
	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/internal/printable"
	"github.com/sandcastle-go/sandcastle/internal/tail"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/checkpoint"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/tools"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

const maxPathBytes = 8 << 10

var errClosed = errors.New("the sandbox has been closed: call again for a new one")

// sandbox is a [core.Sandbox] that its first command makes, with its tools.
type sandbox struct {
	options     core.SandboxOptions
	trust       clientrules.Trust
	lazy        *tools.LazySandbox
	set         *tools.Set
	checkpoints *checkpoint.Store

	// claimed is set while it is being made, once it has been, and once it never can be.
	claimed atomic.Bool
	// life ends a making that is under way.
	life context.Context
	stop context.CancelCauseFunc
	made *connection
}

func (s *Server) newSandbox(profile string) (*sandbox, error) {
	options, err := s.Config.Options(profile)
	if err != nil {
		return nil, err
	}
	box := &sandbox{options: options.ForSandbox(), trust: s.Trust}
	box.options.Name = "mcp"
	box.life, box.stop = context.WithCancelCause(context.Background())
	box.options.Branch = "sandcastle/mcp/" + strings.ToLower(rand.Text()[:10])
	box.lazy = tools.Lazy(box.create)
	box.checkpoints = checkpoint.New(box.lazy, checkpoint.Options{})
	box.set, err = tools.NewSet(box.lazy, tools.Options{})
	return box, err
}

func (s *sandbox) create(ctx context.Context) (tools.Connection, error) {
	if !s.claimed.CompareAndSwap(false, true) {
		return nil, errClosed
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(s.life, func() { cancel(errClosed) })()
	options := s.options
	options.Trust = s.trust.Holds(ctx)
	box, err := core.CreateSandbox(ctx, options)
	if err != nil {
		s.claimed.Store(false)
		return nil, fmt.Errorf("making the sandbox: %w", err)
	}
	made := &connection{Sandbox: box}
	path := tail.New(maxPathBytes)
	if _, err := box.Exec(context.WithoutCancel(ctx), sdk.Command{Argv: []string{"sh", "-c", "pwd"}, Stdout: path}); err != nil {
		defer s.claimed.Store(false)
		return nil, errors.Join(err, made.Close(ctx))
	}
	made.workspace = path.String()
	s.made = made
	return made, nil
}

func (s *sandbox) open(ctx context.Context) error {
	_, err := s.lazy.Exec(ctx, sdk.Command{Argv: []string{"sh", "-c", ":"}})
	return err
}

// retire reports whether the sandbox has not been made, and then it never will be.
func (s *sandbox) retire() bool { return s.claimed.CompareAndSwap(false, true) }

// close returns nil if the sandbox had not been made.
func (s *sandbox) close(ctx context.Context, records *core.Records) (*kept, error) {
	s.stop(errClosed)
	s.set.Close()
	err := s.lazy.Close(ctx)
	if s.made == nil {
		return nil, err
	}
	result := s.made.result
	work := keptOf(result)
	if err == nil && len(result.Commits) == 0 && len(result.SavedRefs) == 0 && result.PreservedWorktreePath == "" {
		// Or each session that only looked would leave a branch.
		work.Branch = ""
		_, err = records.Discard(ctx, result.RunID)
	}
	return &work, err
}

// connection is a kept sandbox as [tools.Lazy] wants it.
type connection struct {
	*core.Sandbox
	workspace string
	result    *core.Result
}

func (c *connection) ID() string        { return c.Branch() }
func (c *connection) Workspace() string { return c.workspace }
func (c *connection) Reference() string { return "" }

func (c *connection) Close(ctx context.Context) (err error) {
	c.result, err = c.Sandbox.Close(ctx)
	return err
}

// kept is where the work of a sandbox or a run is.
type kept struct {
	RunID                 string   `json:"runId"`
	Branch                string   `json:"branch,omitempty"`
	CommitCount           int      `json:"commitCount"`
	PreservedWorktreePath string   `json:"preservedWorktreePath,omitempty"`
	SavedRefs             []string `json:"savedRefs,omitempty"`
	Warnings              []string `json:"warnings,omitempty"`
}

func keptOf(result *core.Result) kept {
	return kept{
		RunID: result.RunID, Branch: result.Branch, CommitCount: len(result.Commits), PreservedWorktreePath: result.PreservedWorktreePath,
		SavedRefs: brief(result.SavedRefs), Warnings: brief(result.Warnings),
	}
}

func brief(all []string) (lines []string) {
	some, more := first(10, all)
	for _, line := range some {
		lines = append(lines, printable.Ends(line, 500))
	}
	if more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return lines
}

func (k *kept) String() string {
	if k.Branch == "" {
		return "The sandbox is closed. Nothing in it had changed."
	}
	text := fmt.Sprintf("The sandbox is closed. Its work is on %s: see `sandcastle show %s`.", k.Branch, k.RunID)
	if k.PreservedWorktreePath != "" {
		text += " Its uncommitted edits are in " + k.PreservedWorktreePath
	}
	return text
}
