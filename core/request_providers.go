package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/sandcastle-go/sandcastle/internal/pluginhost"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// openProviders starts both plugins at once.
func (r *request) openProviders(ctx context.Context) error {
	var agentErr, sandboxErr error
	var opening sync.WaitGroup
	if r.purpose.hasAgent() {
		opening.Go(func() { agentErr = r.openAgent(ctx) })
	}
	if r.makesSandbox() {
		r.fallbacks = sandboxCandidates(r.project, r.Sandbox.Name)
		sandboxErr = r.openNextSandbox(ctx)
	}
	opening.Wait()
	return cmp.Or(agentErr, sandboxErr)
}

func (r *request) openAgent(ctx context.Context) (err error) {
	r.agent, err = openProvider(ctx, cmp.Or(r.home, r.project), pluginhost.Agent, r.Agent.Name, r.Agent.Options, r.configured.Agent.Options)
	return err
}

func (r *request) openNextSandbox(ctx context.Context) (err error) {
	r.sandbox.close()
	name := r.fallbacks[0]
	r.fallbacks = r.fallbacks[1:]
	if r.sandbox, err = openProvider(ctx, cmp.Or(r.home, r.project), pluginhost.Sandbox, name, r.Sandbox.Options, r.configured.Sandbox.Options); err != nil {
		return err
	}
	r.Sandbox.Name = name
	traits := r.sandbox.Description.GetSandbox()
	switch {
	case traits.GetIsolation() == sdk.Unconfined && !r.purpose.hasTerminal():
		return refusal.Errorf("the sandbox %s confines nothing, so it is only for interactive use: choose another", name)
	case r.purpose.hasTerminal() && !traits.GetTerminal():
		return refusal.Errorf("the sandbox %s has no terminal: choose another", name)
	case traits.GetIsolation() == sdk.Isolated && r.Strategy == StrategyHead:
		return refusal.Errorf("the sandbox %s shares no folder with the host, so it cannot work in yours: use --strategy merge-to-head", name)
	case !slices.Contains([]sdk.Isolation{sdk.BindMount, sdk.Isolated, sdk.Unconfined}, traits.GetIsolation()):
		return refusal.Errorf("the sandbox %s is of a kind that this Sandcastle does not know: upgrade Sandcastle", name)
	case !traits.GetRoot() && slices.ContainsFunc(r.Hooks.Sandbox.OnSandboxReady, func(h Hook) bool { return h.Sudo }):
		return refusal.Errorf("the sandbox %s has no root, so it cannot run a hook with sudo: drop sudo, or choose a container sandbox", name)
	}
	return r.checkNetwork()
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

// checkAgent finds out whether the agent can do what is asked of it.
func (r *request) checkAgent(ctx context.Context) error {
	traits, name := r.agent.Description.GetAgent(), r.agent.Name()
	switch {
	case r.ResumeSession != "" && !traits.GetSessions():
		return refusal.Errorf("the agent %s has no sessions to resume: drop --resume-session, or name the agent that made it", name)
	case r.ForkSession && !traits.GetFork():
		return refusal.Errorf("the agent %s cannot fork a session: drop --fork-session", name)
	}
	if err := cmp.Or(r.checkPromptSize(r.Prompt), r.checkLimits()); err != nil {
		return err
	}
	if err := r.agent.Check(ctx, r.agent.options.JSON); err != nil {
		return fmt.Errorf("the agent %s: %w", name, err)
	}
	return r.findSession(ctx)
}
