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
	"strings"
	"sync"
	"time"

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
	user turnstile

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
	a := &Agent{options: options, answer: answer, pool: subagents.NewPool(options.MaxSubagents), user: newTurnstile(), open: map[string]*Session{}}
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
		Workspace: o.Workspace, RefuseLinks: gate.Rules(o.Permissions).NamesPaths(),
		OnEvent: func(e tools.Event) { a.announce(Event{Kind: KindSandbox, Sandbox: &e}) },
	})
	return err
}

func (a *Agent) workspace() string {
	if sandbox, ok := a.options.Sandbox.(interface{ Workspace() string }); ok && a.options.Workspace == "" {
		return sandbox.Workspace()
	}
	return a.options.Workspace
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

// SessionInfo describes a stored session.
type SessionInfo struct {
	ID string
	// Parent is set for a subagent's.
	Parent string
	// Title is the start of its first prompt.
	Title            string
	Created, Updated time.Time
}

// Sessions lists the stored sessions, the latest first. One that cannot be read has only its ID.
func (a *Agent) Sessions(ctx context.Context) ([]SessionInfo, error) {
	ids, err := a.options.Storage.List(ctx)
	if err != nil {
		return nil, err
	}
	var all []SessionInfo
	for _, id := range ids {
		if checkID(id) != nil {
			continue
		}
		info := SessionInfo{ID: id}
		if events, err := a.load(ctx, id); err == nil {
			info.Parent, info.Created, info.Updated = events[0].Parent, events[0].Time, events[len(events)-1].Time
			if i := slices.IndexFunc(events, func(e Event) bool { return e.Kind == KindPrompt }); i >= 0 {
				info.Title = oneLine(events[i].Text, 100)
			}
		}
		all = append(all, info)
	}
	slices.SortStableFunc(all, func(x, y SessionInfo) int { return y.Updated.Compare(x.Updated) })
	return all, context.Cause(ctx)
}

// DeleteSession closes a session and removes it, with its spilled results and its subagents' sessions.
func (a *Agent) DeleteSession(ctx context.Context, id string) error {
	a.mu.Lock()
	s := a.open[id]
	a.mu.Unlock()
	if s != nil {
		s.Close()
	}
	sessions, err := a.Sessions(ctx)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(sessions, func(info SessionInfo) bool { return info.ID == id }) {
		return fmt.Errorf("%.140q: %w", id, ErrNoSession)
	}
	doomed := map[string]bool{}
	for _, info := range sessions {
		doomed[info.ID] = info.ID == id || info.Parent == id
	}
	logs, err := a.options.Storage.List(ctx)
	for _, log := range logs {
		if owner, _, _ := strings.Cut(log, spillMark); doomed[owner] && log != id {
			err = errors.Join(err, a.options.Storage.Delete(ctx, log))
		}
	}
	if err != nil {
		return err // The session stays, so that this can be tried again.
	}
	return a.options.Storage.Delete(ctx, id)
}

// Subscribe calls hear with the events of all sessions, one at a time, until stop is
// called. The agent waits for hear, which therefore must not wait for a session.
func (a *Agent) Subscribe(hear func(Event)) (stop func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.subscribers = append(slices.Clip(a.subscribers), &hear)
	return func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.subscribers = slices.DeleteFunc(slices.Clone(a.subscribers), func(other *func(Event)) bool { return other == &hear })
	}
}

// announce publishes an event that is not stored.
func (a *Agent) announce(event Event) {
	event.Time = time.Now().UTC()
	_ = a.publish(event) // Only sinks fail, and they get stored events alone.
}

func (a *Agent) publish(event Event) (err error) {
	a.publishing.Lock()
	defer a.publishing.Unlock()
	if event.Seq > 0 {
		for _, sink := range a.options.Sinks {
			err = errors.Join(err, sink.WriteEvent(event))
		}
	}
	if event.Kind == KindDecision && a.options.Audit != nil {
		err = errors.Join(err, a.options.Audit.WriteEvent(event))
	}
	a.mu.Lock()
	subscribers := a.subscribers
	a.mu.Unlock()
	for _, hear := range subscribers {
		(*hear)(event)
	}
	return err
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
	for _, s := range open {
		s.Close()
	}
	if a.set != nil {
		a.set.Close()
	}
	return os.RemoveAll(a.temporary)
}

// turnstile is a lock that a context can give up on. Waiters pass in order.
type turnstile chan struct{}

func newTurnstile() turnstile { return make(turnstile, 1) }

func (t turnstile) enter(ctx context.Context) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (t turnstile) leave() { <-t }
