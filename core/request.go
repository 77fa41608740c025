package core

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/sandcastle-go/sandcastle/core/internal/pluginhost"
	"github.com/sandcastle-go/sandcastle/core/internal/project"
	"github.com/sandcastle-go/sandcastle/core/internal/refusal"
	"github.com/sandcastle-go/sandcastle/core/internal/watchdog"
	"github.com/sandcastle-go/sandcastle/core/internal/worktree"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// request is options on their way through every check that can be made before
// anything is made. It holds plugins until it is closed.
type request struct {
	RunOptions
	id      string
	project project.Project

	agent, sandbox *provider
	// fallbacks are the sandboxes to try if this one cannot work here.
	fallbacks []string
	plan      *worktree.Plan
	job       *job
	// warnings wait here for the run's log.
	warnings []string
}

func newID() string {
	id := make([]byte, 6)
	rand.Read(id)
	return hex.EncodeToString(id)
}

func newRequest(options RunOptions) *request {
	r := &request{RunOptions: options.withDefaults(), id: newID()}
	r.configured = cmp.Or(r.configured, &RunOptions{})
	return r
}

// prepare checks a whole run.
func (r *request) prepare(ctx context.Context) error {
	if err := r.locate(ctx); err != nil {
		return err
	}
	if err := refusal.Of(cmp.Or(r.validateSetUp(), r.validateJob())); err != nil {
		return err
	}
	if err := r.openProviders(ctx); err != nil {
		return err
	}
	if err := r.planWorktree(ctx); err != nil {
		return err
	}
	if err := r.checkTrust(ctx); err != nil {
		return err
	}
	if err := r.compileJob(r.plan.Source(), r.plan.Target()); err != nil {
		return err
	}
	if err := r.agent.Check(ctx, r.agent.options.JSON); err != nil {
		return fmt.Errorf("the agent %s: %w", r.agent.Name(), err)
	}
	return r.checkSandbox(ctx)
}

func (r *request) settingUpGit(ctx context.Context) context.Context {
	return watchdog.With(ctx, timeout("git set-up", "git-timeout", r.GitTimeout))
}

func (r *request) locate(ctx context.Context) (err error) {
	r.project, err = project.Find(r.settingUpGit(ctx), r.Dir)
	return err
}

// openProviders starts both plugins at once.
func (r *request) openProviders(ctx context.Context) error {
	var agentErr error
	var opening sync.WaitGroup
	opening.Go(func() { agentErr = r.openAgent(ctx) })
	r.fallbacks = sandboxCandidates(r.project, r.Sandbox.Name)
	sandboxErr := r.openNextSandbox(ctx)
	opening.Wait()
	return cmp.Or(agentErr, sandboxErr)
}

func (r *request) openAgent(ctx context.Context) (err error) {
	r.agent, err = openProvider(ctx, r.project, pluginhost.Agent, r.Agent.Name, r.Agent.Options, r.configured.Agent.Options)
	return err
}

func (r *request) openNextSandbox(ctx context.Context) (err error) {
	r.sandbox.close()
	name := r.fallbacks[0]
	r.fallbacks = r.fallbacks[1:]
	if r.sandbox, err = openProvider(ctx, r.project, pluginhost.Sandbox, name, r.Sandbox.Options, r.configured.Sandbox.Options); err != nil {
		return err
	}
	traits := r.sandbox.Description.GetSandbox()
	switch {
	case traits.GetIsolation() == sdk.Unconfined:
		return refusal.Errorf("the sandbox %s confines nothing, so it is only for interactive use: choose another", name)
	case traits.GetIsolation() == sdk.Isolated && r.Strategy == StrategyHead:
		return refusal.Errorf("the sandbox %s shares no folder with the host, so it cannot work in yours: use --strategy merge-to-head", name)
	case traits.GetIsolation() != sdk.BindMount:
		return refusal.Errorf("the sandbox %s shares no folder with the host, and this Sandcastle cannot sync files: choose another", name)
	case r.NetworkMode != "" && !slices.Contains(traits.GetNetworkModes(), networkModes[r.NetworkMode]):
		return refusal.Errorf("the sandbox %s cannot enforce the network mode %s: choose another of either", name, r.NetworkMode)
	case !traits.GetRoot() && slices.ContainsFunc(r.Hooks.Sandbox.OnSandboxReady, func(h Hook) bool { return h.Sudo }):
		return refusal.Errorf("the sandbox %s has no root, so it cannot run a hook with sudo: drop sudo, or choose a container sandbox", name)
	}
	return nil
}

// checkSandbox finds out whether the sandbox can work here. If it is a default
// that cannot, the next one takes its place.
func (r *request) checkSandbox(ctx context.Context) error {
	var passedOver []error
	for {
		err := r.sandbox.Check(ctx, r.sandbox.options.JSON)
		if err == nil {
			break
		}
		passedOver = append(passedOver, &SandboxError{Sandbox: r.sandbox.Name(), Err: err})
		if pluginhost.Class(err) != sdk.FailureUnavailable || len(r.fallbacks) == 0 {
			return errors.Join(passedOver...)
		}
		if err = r.openNextSandbox(ctx); err == nil {
			err = r.checkTrust(ctx)
		}
		if errors.Is(err, pluginhost.ErrNotFound) {
			return errors.Join(passedOver...)
		} else if err != nil {
			return errors.Join(append(passedOver, err)...)
		}
	}
	for _, err := range passedOver {
		r.warnings = append(r.warnings, fmt.Sprintf("using %s instead of %v", r.sandbox.Name(), err))
	}
	return nil
}

func (r *request) planWorktree(ctx context.Context) (err error) {
	switch {
	case r.Strategy != "":
	case r.Branch != "":
		r.Strategy = StrategyBranch
	default:
		r.Strategy = StrategyHead
	}
	holder := "run " + r.id
	if r.Name != "" {
		holder = fmt.Sprintf("run %s (%s)", r.id, r.Name)
	}
	r.plan, err = worktree.Prepare(r.settingUpGit(ctx), r.project, worktree.Options{
		ID: r.id, Holder: holder, Strategy: worktree.Strategy(r.Strategy),
		Branch: r.Branch, BaseBranch: r.BaseBranch, Copy: r.Copy, Protected: r.Protected,
	})
	return err
}

func (r *request) close() {
	var closing sync.WaitGroup
	closing.Go(r.agent.close)
	r.sandbox.close()
	closing.Wait()
}
