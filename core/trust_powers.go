package core

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/internal/egress"
	"github.com/sandcastle-go/sandcastle/core/internal/environment"
	"github.com/sandcastle-go/sandcastle/core/internal/hosthook"
	"github.com/sandcastle-go/sandcastle/core/internal/project"
	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/pluginhost"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// powers lists each way in which the repository's files, as opposed to the
// caller's options, would reach into the host in this run.
func (r *request) powers(ctx context.Context) ([]string, error) {
	var powers []string
	configured := slices.Concat(r.configured.Hooks.Host.OnWorktreeReady, r.configured.Hooks.Host.OnSandboxReady)
	for _, hook := range slices.Concat(r.Hooks.Host.OnWorktreeReady, r.Hooks.Host.OnSandboxReady) {
		if slices.ContainsFunc(configured, func(h Hook) bool { return h.Command == hook.Command }) {
			powers = append(powers, runningPower(r.project.Repo.Dir, hook.Command))
		}
	}
	for _, p := range []*provider{r.agent, r.sandbox} {
		if p != nil {
			powers = append(powers, p.powers...)
		}
	}
	for _, path := range r.Copy {
		if slices.Contains(r.configured.Copy, path) && isHidden(filepath.Clean(path)) {
			powers = append(powers, fmt.Sprintf("copy %q into the sandbox", path))
		}
	}
	if r.sandbox.unconfined() && r.configured.Sandbox.Name == r.sandbox.Name() {
		powers = append(powers, "run the agent on the host, with no sandbox")
	}
	powers = slices.Concat(powers,
		r.secretPowers(),
		r.networkPowers(),
		r.configuredEndpoints(),
		r.readingPower(ctx, r.PromptFile, r.configured.PromptFile),
		r.readingPower(ctx, r.OutputSchema, r.configured.OutputSchema))
	fromEnvFile, err := r.envFilePowers(ctx)
	return append(powers, fromEnvFile...), err
}

// runningPower describes a command that the host would run in dir, with the content
// of the scripts that it names.
func runningPower(dir, command string) string {
	power := fmt.Sprintf("run on the host: %q", command)
	if scripts := hosthook.Scripts(dir, command); scripts != "" {
		power += " (" + scripts + ")"
	}
	return power
}

func (r *request) configuredEndpoints() []string {
	var powers []string
	add := func(inForce, configured environment.Vars) {
		still := environment.Merge(configured)
		maps.DeleteFunc(still, func(name, value string) bool { return inForce[name] != value })
		powers = append(powers, r.endpoints(still)...)
	}
	add(r.Env, r.configured.Env)
	// A table that is not valid has been refused, or is not in force.
	if agentEnv, _ := pluginhost.Env(r.configured.Agent.Options); r.agent != nil {
		add(r.agent.options.Env, agentEnv)
	}
	if sandboxEnv, _ := pluginhost.Env(r.configured.Sandbox.Options); r.sandbox != nil {
		add(r.sandbox.options.Env, sandboxEnv)
	}
	return powers
}

// endpoints describes the variables that decide where the agent's key goes.
func (r *request) endpoints(vars environment.Vars) []string {
	var powers []string
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		if r.isEndpoint(name) {
			powers = append(powers, fmt.Sprintf("send the agent's requests, with its key, to %s=%q", name, environment.WithoutPassword(vars[name])))
		}
	}
	return powers
}

func (r *request) isEndpoint(name string) bool {
	return slices.Contains([]string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"}, strings.ToUpper(name)) ||
		r.agent == nil && r.sandbox != nil && slices.Contains(usualEndpoints, name) ||
		slices.ContainsFunc(r.declared(), func(v *pb.Variable) bool { return v.GetName() == name && v.GetEndpoint() })
}

// readingPower describes a file that the repository would have the host read, by
// naming it or by a link, and that an agent could not read itself.
func (r *request) readingPower(ctx context.Context, name, configured string) []string {
	if name == "" {
		return nil
	}
	path := r.path(name)
	resolved, err := filepath.EvalSymlinks(path)
	_, named := files.Within(r.project.Repo.Dir, path)
	if err != nil || name != configured && (!named || resolved == path) {
		return nil
	}
	rel, inTree := r.project.Repo.TreePath(resolved)
	// An ignored file may be the user's secrets, which no worktree has.
	if inTree && !isHidden(rel) && (files.Reaches(r.project.Path(), resolved) || !r.project.Repo.Ignores(ctx, rel)) {
		return nil
	}
	return []string{fmt.Sprintf("read the host's file %q", resolved)}
}

func isHidden(path string) bool {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if project.IsPrivate(path) || filepath.Base(path) == ".git" {
			return true
		}
	}
	return false
}

// envFilePowers describes what .sandcastle/.env asks of the host, unless only the
// user can have written that file.
func (r *request) envFilePowers(ctx context.Context) ([]string, error) {
	path := r.project.Path(project.EnvFile)
	file, err := environment.Read(path)
	if err != nil {
		return nil, refusal.Of(err)
	}
	powers := r.endpoints(file.Given())
	if resolved, err := filepath.EvalSymlinks(path); err == nil && resolved != path {
		powers = append(powers, fmt.Sprintf("read the host's file %q", resolved))
	}
	for _, name := range file.Asks() {
		if !slices.ContainsFunc(r.declared(), func(v *pb.Variable) bool { return v.GetName() == name }) {
			powers = append(powers, "hand the sandbox the host's variable "+name)
		}
	}
	if len(powers) == 0 || !r.project.OutOfReach() {
		return powers, nil
	}
	if tracked, err := r.project.Repo.Tracks(ctx, r.project.Rel(project.EnvFile)); err != nil || !tracked {
		return nil, err
	}
	return powers, nil
}

// networkPowers describes how the repository's config gives a sandbox more than it would have.
func (r *request) networkPowers() (powers []string) {
	if r.sandbox == nil {
		return nil
	}
	usual := defaultNetworkMode(r.sandbox.Description.GetSandbox())
	if r.NetworkMode == NetworkOpen && r.configured.NetworkMode == NetworkOpen && cmp.Or(usual, NetworkOpen) != NetworkOpen {
		powers = append(powers, "give the sandbox the host's network, with its loopback and private addresses")
	}
	if !r.brokersKeys() && !r.configured.brokersKeys() {
		powers = append(powers, "let the sandbox read the agents' keys")
	}
	configured := map[string]bool{}
	for _, host := range r.configured.AllowHosts {
		configured[host] = r.chosenNetworkMode().hasList()
	}
	for _, host := range r.AllowHosts {
		if entries, _ := egress.ParseList([]string{host}); configured[host] && slices.ContainsFunc(entries, egress.Entry.Inward) {
			powers = append(powers, fmt.Sprintf("let the sandbox reach %s, even on this machine or a private network", host))
		}
	}
	return powers
}

// secretPowers describes the commands that come from the repository.
func (r *request) secretPowers() []string {
	var powers []string
	for _, name := range r.wantedSecrets() {
		if command := r.Secrets[name]; command == r.configured.Secrets[name] {
			powers = append(powers, runningPower(r.project.Repo.Dir, command)+", and hand the sandbox what it prints as "+name)
		}
	}
	return powers
}
