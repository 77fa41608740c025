package core

import (
	"context"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/internal/environment"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// checkHostKey refuses an agent that calls its model from the host, and has neither a key
// nor an endpoint that may take none. Any other agent may find a login in its sandbox.
func (r *request) checkHostKey(context.Context) error {
	keys, hostOnly := r.declaredWhere((*pb.Variable).GetSecret), r.declaredWhere((*pb.Variable).GetHostOnly)
	endpoints := r.declaredWhere((*pb.Variable).GetEndpoint)
	// Its options may name an endpoint, and these may bring the worktree a .env of its own.
	mayGetOne := len(r.agent.asked) > 0 || len(r.Copy)+len(r.Hooks.Host.OnWorktreeReady)+len(r.Hooks.Host.OnSandboxReady)+len(r.Hooks.Sandbox.OnSandboxReady) > 0
	if mayGetOne || len(keys) == 0 || len(endpoints) == 0 || slices.ContainsFunc(keys, func(name string) bool { return !slices.Contains(hostOnly, name) }) {
		return nil
	}
	if has, err := r.hasKeyOrEndpoint(); has || err != nil {
		return err
	}
	return refusal.Errorf("the agent %s has no key: set %s, in your environment, in .sandcastle/.env or under [secrets] in the config; or name an endpoint that takes none with %s",
		r.agent.Name(), strings.Join(keys, " or "), endpoints[0])
}

// checkLogin refuses an agent that has none of its keys, and no other way to log in.
func (r *request) checkLogin() error {
	keys := r.declaredWhere((*pb.Variable).GetSecret)
	// An option, a mount or a hook may bring a login of another kind.
	if len(keys) == 0 || len(r.agent.asked)+len(r.sandbox.asked)+len(r.Hooks.Host.OnWorktreeReady) > 0 {
		return nil
	}
	if has, err := r.hasKeyOrEndpoint(); has || err != nil {
		return err
	}
	return refusal.Errorf("the agent %s has no login: set %s, in your environment, in .sandcastle/.env or under [secrets] in the config", r.agent.Name(), strings.Join(keys[:min(len(keys), 3)], " or "))
}

// hasKeyOrEndpoint goes by the variables that are known before there is a worktree.
func (r *request) hasKeyOrEndpoint() (bool, error) {
	file, err := r.envFile()
	vars, _ := file.Resolve()
	env := environment.Merge(environment.Inherited(r.declared()), vars, r.fetched, r.sandbox.options.Env, r.agent.options.Env, r.Env)
	return slices.ContainsFunc(r.declared(), func(v *pb.Variable) bool { return env[v.GetName()] != "" && (v.GetSecret() || v.GetEndpoint()) }), err
}
