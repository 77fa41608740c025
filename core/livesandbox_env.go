package core

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sandcastle-go/sandcastle/core/internal/egress"
	"github.com/sandcastle-go/sandcastle/core/internal/environment"
	"github.com/sandcastle-go/sandcastle/core/internal/project"
	"github.com/sandcastle-go/sandcastle/internal/wire"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// readEnvFiles returns the variables of the user's .env and, over them, those of
// the worktree's own, which cannot ask for the host's.
func (s *liveSandbox) readEnvFiles(warn func(string)) (environment.Vars, error) {
	p, tree := s.request.project, s.worktree.tree
	users, err := environment.Read(p.Path(project.EnvFile))
	if err != nil {
		return nil, err
	}
	var own environment.File
	if !tree.InPlace() {
		if own, err = environment.ReadIn(tree.Dir(), p.Rel(project.EnvFile)); err != nil {
			return nil, err
		}
	}
	vars, missing := users.Resolve()
	for name, value := range own.Given() {
		// An agent that wrote it could have the host run its code, or be sent the next agent's key.
		risky := s.request.sandbox.unconfined() || s.request.isEndpoint(name) || strings.HasSuffix(name, "_BASE_URL")
		if risky && s.worktree.vouchedEnv[name] != value && vars[name] != value {
			warn(fmt.Sprintf("%s in the worktree's own .env is not used, since an agent may have written it", name))
			continue
		}
		vars[name] = value
	}
	maps.Copy(vars, s.request.fetched)
	for _, name := range missing {
		if vars[name] == "" {
			warn(fmt.Sprintf("%s is declared in %s but has no value, there or in your environment", name, p.Rel(project.EnvFile)))
		}
	}
	for _, name := range own.Asks() {
		if _, asked := users[name]; !asked {
			warn(fmt.Sprintf("%s is empty in the worktree's own .env, which cannot ask for a host variable", name))
		}
	}
	return vars, nil
}

// vouchFor runs the hooks, and remembers the worktree's .env if no agent can have
// written it: the worktree is new, or the hooks have just done so.
func (w *heldWorktree) vouchFor(hooks func() error) error {
	name := w.request.project.Rel(project.EnvFile)
	modified := func() time.Time {
		if info, err := os.Lstat(filepath.Join(w.tree.Dir(), name)); err == nil {
			return info.ModTime()
		}
		return time.Time{}
	}
	before := modified()
	err := hooks()
	if !w.tree.HasHistory() || !modified().Equal(before) {
		w.vouchedEnv, _ = environment.ReadIn(w.tree.Dir(), name) // A fault in it shows when it is read for use.
	}
	return err
}

// env is the environment of hooks, shell expressions and checks: all but the agent's own.
func (s *liveSandbox) env(r *request, iteration int) environment.Vars {
	env := environment.Merge(s.baseEnv(), s.request.Env, r.Env, runEnv(r.id, iteration))
	return s.network.aim(without(env, s.withheld, s.keys(r), r.declaredWhere((*pb.Variable).GetHostOnly)))
}

// givenEnv is all that the user has given a request's agent, if it has one. It stays on the host.
func (s *liveSandbox) givenEnv(r *request) environment.Vars {
	var agents environment.Vars
	if r.agent != nil {
		agents = r.agent.options.Env
	}
	return environment.Merge(environment.Inherited(r.declared()), s.baseEnv(), agents, s.request.Env, r.Env)
}

// providerEnv is givenEnv with the stand-ins for keys and endpoints.
func (s *liveSandbox) providerEnv(r *request, iteration int) environment.Vars {
	env := without(environment.Merge(s.givenEnv(r), runEnv(r.id, iteration)), s.foreignKeys(r))
	for name, standIn := range s.access.standIns {
		if env[name] = standIn; standIn == "" {
			delete(env, name)
		}
	}
	return env
}

// agentEnv is the environment of the agent's commands.
func (s *liveSandbox) agentEnv(r *request, iteration int) environment.Vars {
	env := without(s.providerEnv(r, iteration), r.declaredWhere((*pb.Variable).GetHostOnly))
	if len(s.access.served) > 0 {
		egress.SpareLoopback(env)
	}
	return s.network.aim(env)
}

func without(env environment.Vars, lists ...[]string) environment.Vars {
	for _, name := range slices.Concat(lists...) {
		delete(env, name)
	}
	return env
}

// secrets are those that the sandbox itself was given.
func (s *liveSandbox) secrets(r *request) []string {
	return slices.Concat(environment.Secrets(r.declared(), s.fileEnv, s.request.sandbox.options.Env, s.request.Env), s.request.fetched.AsSecrets())
}

func (s *liveSandbox) baseEnv() environment.Vars {
	host := environment.Terminal()
	if s.request.sandbox.unconfined() {
		host = environment.Host()
	}
	return environment.Merge(host, s.fileEnv, s.request.sandbox.options.Env)
}

func runEnv(id string, iteration int) environment.Vars {
	return environment.Vars{"SANDCASTLE_RUN_ID": id, "SANDCASTLE_ITERATION": strconv.Itoa(iteration)}
}

// situation tells an agent's provider of the sandbox, and of those in env that it declares.
func (s *liveSandbox) situation(r *request, env environment.Vars) *pb.Situation {
	declared := environment.Vars{}
	for _, variable := range r.declared() {
		if value, set := env[variable.GetName()]; set {
			declared[variable.GetName()] = value
		}
	}
	return &pb.Situation{Workspace: s.box.GetWorkspace(), Home: s.box.GetHome(), Env: wire.Bytes(declared.List()), Unconfined: s.request.sandbox.unconfined()}
}
