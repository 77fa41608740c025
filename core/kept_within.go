package core

import (
	"cmp"
	"context"
	"reflect"

	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// settled is an option that was fixed when a worktree or a sandbox was created.
type settled struct {
	name    string
	differs bool
}

// fixed lets pass what the caller has left out, or has left as the config gave it.
func fixed[T any](name string, given, own RunOptions, option func(RunOptions) T) settled {
	value := option(given)
	same := func(other *RunOptions) bool { return other != nil && reflect.DeepEqual(value, option(*other)) }
	return settled{name, !same(&RunOptions{}) && !same(&own) && !same(given.configured)}
}

func refuseChanges(what string, options ...settled) error {
	for _, option := range options {
		if option.differs {
			return refusal.Errorf("%s was settled when the %s was created: leave it out here, or create another", option.name, what)
		}
	}
	return nil
}

// requestWithin makes a request in a worktree that exists. What the options leave
// out comes from the request that made the worktree.
func (w *heldWorktree) requestWithin(purpose purpose, o RunOptions) (*request, error) {
	own := w.request
	err := refuseChanges("worktree",
		fixed("Strategy", o, own.RunOptions, func(o RunOptions) Strategy { return o.Strategy }),
		fixed("Branch", o, own.RunOptions, func(o RunOptions) string { return o.Branch }),
		fixed("BaseBranch", o, own.RunOptions, func(o RunOptions) string { return o.BaseBranch }),
		fixed("Into", o, own.RunOptions, func(o RunOptions) string { return o.Into }),
		fixed("Copy", o, own.RunOptions, func(o RunOptions) []string { return o.Copy }),
		fixed("Protected", o, own.RunOptions, func(o RunOptions) []string { return o.Protected }),
		fixed("Hooks.Host.OnWorktreeReady", o, own.RunOptions, func(o RunOptions) []Hook { return o.Hooks.Host.OnWorktreeReady }))
	if o.Hooks.Host.OnSandboxReady == nil && o.Hooks.Sandbox.OnSandboxReady == nil {
		o.Hooks = own.Hooks
	}
	r := newRequest(purpose, o.inheriting(own.RunOptions))
	r.project, r.plan, r.Strategy = own.project, own.plan, own.Strategy
	if err == nil && r.path(".") != own.path(".") && !files.Reaches(own.project.Repo.Dir, r.path(".")) {
		err = refusal.Errorf("Dir is outside the repository that the worktree was created in: leave it out here")
	}
	return r, err
}

// requestWithin does the same in a sandbox that exists.
func (s *liveSandbox) requestWithin(purpose purpose, o RunOptions) (*request, error) {
	own := s.request
	sandboxErr := refuseChanges("sandbox",
		fixed("Sandbox", o, own.RunOptions, func(o RunOptions) string { return o.Sandbox.Name }),
		fixed("Sandbox", o, own.RunOptions, func(o RunOptions) sdk.Options { return o.Sandbox.Options }),
		fixed("NetworkMode", o, own.RunOptions, func(o RunOptions) NetworkMode { return o.NetworkMode }),
		fixed("Secrets", o, own.RunOptions, func(o RunOptions) map[string]string { return o.Secrets }),
		fixed("AllowHosts", o, own.RunOptions, func(o RunOptions) []string { return o.AllowHosts }),
		fixed("KeyBroker", o, own.RunOptions, func(o RunOptions) *bool { return o.KeyBroker }),
		fixed("Hooks.Host.OnSandboxReady", o, own.RunOptions, func(o RunOptions) []Hook { return o.Hooks.Host.OnSandboxReady }),
		fixed("Hooks.Sandbox.OnSandboxReady", o, own.RunOptions, func(o RunOptions) []Hook { return o.Hooks.Sandbox.OnSandboxReady }))
	if purpose.hasTerminal() && !own.sandbox.Description.GetSandbox().GetTerminal() {
		sandboxErr = refusal.Errorf("the sandbox %s has no terminal: create another", own.Sandbox.Name)
	}
	r, err := s.worktree.requestWithin(purpose, o.inheriting(own.RunOptions))
	r.inSandbox, r.Sandbox, r.NetworkMode, r.AllowHosts = true, own.Sandbox, "", nil
	return r, cmp.Or(err, sandboxErr)
}

func (o RunOptions) inheriting(outer RunOptions) RunOptions {
	o.Dir, o.Name, o.Trust = cmp.Or(o.Dir, outer.Dir), cmp.Or(o.Name, outer.Name), o.Trust || outer.Trust
	o.HookTimeout = cmp.Or(o.HookTimeout, outer.HookTimeout)
	o.GitTimeout = cmp.Or(o.GitTimeout, outer.GitTimeout)
	o.CopyTimeout = cmp.Or(o.CopyTimeout, outer.CopyTimeout)
	o.CollectTimeout = cmp.Or(o.CollectTimeout, outer.CollectTimeout)
	o.MergeTimeout = cmp.Or(o.MergeTimeout, outer.MergeTimeout)
	if o.OnEvent == nil {
		o.OnEvent = outer.OnEvent
	}
	if o.Log == nil {
		o.Log = outer.Log
	}
	return o
}

// runWithin checks a request and records its work as a run, in a worktree that
// stays open.
func (w *heldWorktree) runWithin(ctx context.Context, r *request, work func(context.Context, *runLog) error) (*Result, error) {
	if w.tree.Merges() && w.check != nil {
		r.Check = cmp.Or(r.Check, *w.check)
	}
	log, err := w.beginWithin(ctx, r)
	if err != nil {
		return r.unstarted(ctx, err)
	}
	w.check = new(r.Check)
	err = log.while(ctx, func(ctx context.Context) error { return work(ctx, log) })
	if len(log.result.Iterations) > 0 {
		w.failed = err != nil
	}
	return w.endWithin(ctx, log, err)
}

func (w *heldWorktree) beginWithin(ctx context.Context, r *request) (*runLog, error) {
	if err := r.prepare(ctx); err != nil {
		return nil, err
	}
	w.tree.NextRun()
	return startLog(w, r)
}

func (w *heldWorktree) endWithin(ctx context.Context, log *runLog, err error) (*Result, error) {
	w.secrets = distinct(append(w.secrets, log.secretValues()...))
	report := w.tree.Report()
	if err != nil && files.Exists(w.tree.Dir()) {
		report.Preserved = w.tree.Dir()
	}
	return log.end(ctx, report, err)
}
