package core

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/core/internal/door"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// SandboxOptions describe a sandbox and the worktree that it is on. Each field is
// as in [RunOptions]. The runs in it take from here whatever they leave out.
type SandboxOptions struct {
	Dir, Name   string
	Sandbox     sdk.SandboxSpec
	NetworkMode NetworkMode
	AllowHosts  []string
	KeyBroker   *bool
	Env         map[string]string
	Secrets     map[string]string
	// Branch is required, unless the sandbox is made from a [Worktree].
	Branch, BaseBranch string
	Into               string
	Copy               []string
	Hooks              Hooks

	HookTimeout, GitTimeout, CopyTimeout, CollectTimeout time.Duration

	OnEvent func(event.Event)
	Log     io.Writer
	Trust   bool

	configured *RunOptions
}

// ForSandbox returns what of the options applies to [CreateSandbox].
func (o RunOptions) ForSandbox() SandboxOptions {
	options := carry[SandboxOptions](o)
	options.configured = o.configured
	return options
}

func (o SandboxOptions) run() RunOptions {
	run := carry[RunOptions](o)
	run.configured = o.configured
	return run
}

// Sandbox is a sandbox that is kept until Close. Its hooks run once, and its files
// and installed packages last from one run to the next, whatever their agents.
type Sandbox struct {
	live *liveSandbox
	// life is the record of the sandbox itself, as a run that lasts until Close.
	life *runLog
	door *door.Door
	// agents keep their plugins running between runs.
	agents map[string]*provider
	// leaveWorktree is set if the worktree is not the sandbox's own.
	leaveWorktree func()
	end           ending
}

// CreateSandbox makes a worktree on a named branch, and a sandbox on that. Only
// the making is bound to ctx.
func CreateSandbox(ctx context.Context, options SandboxOptions) (*Sandbox, error) {
	r := newRequest(toKeepSandbox, options.run())
	w, log, err := begin(ctx, r)
	if err != nil {
		r.close()
		return nil, errorOf(r.unstarted(ctx, err))
	}
	s := newSandbox(w, r, log)
	if err := log.while(ctx, func(ctx context.Context) error { return w.open(ctx, log) }); err != nil {
		return nil, errorOf(s.close(ctx, err))
	}
	return s.created(ctx)
}

// CreateSandbox makes a sandbox on this worktree, which is busy until that is
// closed. Closing the sandbox leaves the worktree open.
func (w *Worktree) CreateSandbox(ctx context.Context, options SandboxOptions) (*Sandbox, error) {
	r, err := w.held.requestWithin(toKeepSandbox, options.run())
	if err != nil {
		return nil, err
	}
	ctx, leave, err := w.door.Enter(ctx, true)
	if err != nil {
		return nil, fmt.Errorf("the worktree: %w", err)
	}
	log, err := w.held.beginWithin(ctx, r)
	if err != nil {
		defer leave()
		r.close()
		return nil, errorOf(r.unstarted(ctx, err))
	}
	s := newSandbox(w.held, r, log)
	s.leaveWorktree = leave
	if _, err := s.created(ctx); err != nil {
		return nil, err
	}
	// What goes wrong then is in the sandbox's log, and what its own Close returns.
	w.door.OnClose(func() { _, _ = s.Close(context.WithoutCancel(ctx)) })
	return s, nil
}

func newSandbox(w *heldWorktree, r *request, log *runLog) *Sandbox {
	return &Sandbox{live: &liveSandbox{worktree: w, request: r}, life: log, door: door.New(), agents: map[string]*provider{}}
}

func (s *Sandbox) created(ctx context.Context) (*Sandbox, error) {
	err := s.life.while(ctx, func(ctx context.Context) error { return s.live.create(ctx, s.life) })
	if err == nil {
		err = s.live.worktree.tree.Begin()
	}
	if err != nil {
		return nil, errorOf(s.close(ctx, err))
	}
	return s, nil
}

// Path is the folder on the host that the sandbox works in. Until Close, git is
// safe to run at its top, but not in a folder that an agent has made.
func (s *Sandbox) Path() string { return s.live.worktree.tree.Dir() }

// Branch is the branch that the sandbox is on.
func (s *Sandbox) Branch() string { return s.live.request.plan.Source() }

// Run is [Run] in this sandbox.
func (s *Sandbox) Run(ctx context.Context, options RunOptions) (*Result, error) {
	return s.do(ctx, toIterate, options)
}

// Interactive is [Interactive] in this sandbox.
func (s *Sandbox) Interactive(ctx context.Context, options RunOptions) (*Result, error) {
	return s.do(ctx, toInteract, options)
}

func (s *Sandbox) do(ctx context.Context, purpose purpose, options RunOptions) (*Result, error) {
	r, err := s.live.requestWithin(purpose, options)
	if err != nil {
		return r.unstarted(ctx, err)
	}
	ctx, leave, err := s.door.Enter(ctx, true)
	if err != nil {
		return r.unstarted(ctx, fmt.Errorf("the sandbox: %w", err))
	}
	defer leave()
	defer s.keepAgent(r)
	// Both logs may have the same OnEvent, which gets one event at a time.
	defer s.live.network.reportTo(nil)()
	w := s.live.worktree
	return w.runWithin(ctx, r, func(ctx context.Context, log *runLog) error {
		log.hide(s.live.secrets(r))
		defer s.live.network.reportTo(log.decided)()
		perform := func(ctx context.Context, turn turn) error {
			if err := s.live.refresh(ctx, r, log); err != nil {
				return err
			}
			return s.live.perform(ctx, r, log, turn)
		}
		if err := perform(ctx, (*agent).work); err != nil {
			return err
		}
		d := delivery{worktree: w, request: r, setUp: s.live.request, log: log, again: perform}
		return d.run(ctx)
	})
}

func (s *Sandbox) keepAgent(r *request) {
	if r.agent != nil {
		s.agents[r.agent.Name()].close()
		s.agents[r.agent.Name()] = r.agent
	}
}

// Exec runs a command in the sandbox, with the environment that its hooks had.
// Any number may run at once, also beside a run. A code other than 0 is no error.
// What it commits reaches the branch at the next run, or at Close.
func (s *Sandbox) Exec(ctx context.Context, cmd sdk.Command) (sdk.Exit, error) {
	ctx, leave, err := s.door.Enter(ctx, false)
	if err != nil {
		return sdk.Exit{}, fmt.Errorf("the sandbox: %w", err)
	}
	defer leave()
	cmd.Stdout, cmd.Stderr = door.Writer(ctx, cmd.Stdout), door.Writer(ctx, cmd.Stderr)
	exit, err := s.live.exec(ctx, s.live.env(s.live.request, 0), execStartOf(cmd), stdioOf(cmd))
	return exitOf(exit), err
}

// Close stops what is running, removes the sandbox, and collects the last commits.
// If the worktree is the sandbox's own it goes too, unless it has uncommitted
// changes or the last run failed. A second Close returns the same. It finishes even
// if ctx has ended, and waits for OnEvent, which therefore must not call it.
func (s *Sandbox) Close(ctx context.Context) (*Result, error) { return s.close(ctx, nil) }

func (s *Sandbox) close(ctx context.Context, cause error) (*Result, error) {
	return s.end.once(func() (*Result, error) {
		s.door.Close()
		defer s.live.request.close()
		for _, agent := range s.agents {
			defer agent.close()
		}
		w := s.live.worktree
		w.tree.NextRun()
		w.tree.WarnTo(s.life.warn)
		err := also(cause, s.live.close(ctx, s.life))
		if s.leaveWorktree == nil {
			return w.end(ctx, s.life, err, w.failed)
		}
		defer s.leaveWorktree()
		return w.endWithin(ctx, s.life, also(err, w.tree.Unshare(cleaningUp(ctx))))
	})
}
