// Package builtin is Sandcastle's own coding agent: a tool loop that needs only a
// model's endpoint. It runs in the calling process and works in any provider's sandbox,
// which therefore needs neither the key nor a network.
//
// [Query] does one job. An [Agent] keeps sessions, which can be resumed.
package builtin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/sandcastle-go/sandcastle/internal/turnstile"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/checkpoint"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/internal/gate"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/internal/model"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/internal/subagents"
	"github.com/sandcastle-go/sandcastle/plugins/agents/builtin/tools"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// ErrClosed is wrapped by the error for using an agent or a session that has ended.
var ErrClosed = errors.New("the agent's session is closed")

// Agent is a model, its tools and its sessions. It is safe for concurrent use.
type Agent struct {
	options Options
	model   *model.Client
	rules   gate.Rules
	answer  *answerSchema
	pool    *subagents.Pool
	// set and checkpoints are nil without a sandbox.
	set         *tools.Set
	checkpoints *checkpoint.Store
	// temporary is the default storage's folder.
	temporary string

	life context.Context
	end  context.CancelCauseFunc
	// user lets one question at a time reach the user.
	user turnstile.Turnstile

	// opening keeps two callers from loading one session twice.
	opening sync.Mutex
	// publishing gives sinks and subscribers one event at a time.
	publishing  sync.Mutex
	mu          sync.Mutex
	open        map[string]*Session
	subscribers []*func(Event)
}

// New reaches neither the model nor the sandbox. Its error wraps an [sdk.Failure] if
// the options are wrong or there is no key.
func New(options Options) (*Agent, error) {
	answer, err := compileAnswer(options.AnswerSchema)
	if err = errors.Join(options.Validate(), err); err != nil {
		return nil, sdk.Failf(sdk.FailureInvalid, "%v", err)
	}
	if options.Getenv == nil {
		options.Getenv = os.Getenv
	}
	a := &Agent{options: options, rules: options.Permissions.rules(), answer: answer, pool: subagents.NewPool(options.MaxSubagents), user: turnstile.New(), open: map[string]*Session{}}
	if a.model, err = model.New(options.Model.config(), options.Getenv, options.has(FeatureCaching)); err != nil {
		return nil, err
	}
	if err := a.enterSandbox(); err != nil {
		return nil, err
	}
	if options.Storage == nil {
		if a.temporary, err = os.MkdirTemp("", "sandcastle-builtin-"); err != nil {
			return nil, fmt.Errorf("making a folder for the sessions: %w", err)
		}
		a.options.Storage = dirStorage{dir: a.temporary}
	}
	a.life, a.end = context.WithCancelCause(context.Background())
	return a, nil
}

func (a *Agent) enterSandbox() (err error) {
	o := &a.options
	if o.Sandbox == nil {
		return nil
	}
	if o.has(FeatureCheckpoints) {
		a.checkpoints = checkpoint.New(o.Sandbox, checkpoint.Options{})
	}
	a.set, err = tools.NewSet(o.Sandbox, tools.Options{
		Workspace: o.Workspace, RefuseLinks: a.rules.NamesPaths(),
		OnEvent: func(e tools.Event) { a.announce(Event{Kind: KindSandbox, Sandbox: &e}) },
	})
	return err
}

// sandboxIsUnmade is true of a lazy one, which only a call that was approved may make.
func (a *Agent) sandboxIsUnmade() bool {
	lazy, ok := a.options.Sandbox.(*tools.LazySandbox)
	return ok && lazy.ID() == ""
}

// NewSession starts an empty conversation.
func (a *Agent) NewSession(ctx context.Context) (*Session, error) { return a.session(ctx, "", role{}) }

// Resume continues a stored session, from wherever it stopped. If there is none with
// that id, the error wraps [ErrNoSession].
func (a *Agent) Resume(ctx context.Context, id string) (*Session, error) {
	if err := checkID(id); err != nil {
		return nil, err
	}
	return a.session(ctx, id, role{})
}

// Close stops all turns and background commands, and returns when they have ended. The
// sandbox stays open. It may be called twice.
func (a *Agent) Close() error {
	a.end(ErrClosed)
	a.opening.Lock()
	a.mu.Lock()
	open := slices.Collect(maps.Values(a.open))
	a.mu.Unlock()
	a.opening.Unlock()
	var err error
	for _, s := range open {
		err = errors.Join(err, s.Close())
	}
	if a.set != nil {
		err = errors.Join(err, a.set.Close())
	}
	return errors.Join(err, os.RemoveAll(a.temporary))
}
