package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/sandcastle-go/sandcastle/core/internal/diskspace"
	"github.com/sandcastle-go/sandcastle/core/internal/environment"
	"github.com/sandcastle-go/sandcastle/core/internal/project"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
	"github.com/sandcastle-go/sandcastle/internal/wire"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

func (n *night) preflight(ctx context.Context, workers int) error {
	var errs []error
	for _, probe := range n.probes {
		errs = append(errs, probe.checkLogin())
	}
	// Each worker has a worktree for its agent, and one for the check.
	err := cmp.Or(cmp.Or(errs...), diskspace.Check(n.usingGit(ctx), n.backlog.project.Repo, 2*workers))
	if err == nil && !n.DryRun {
		err = n.tryBase(ctx)
	}
	if _, refused := errors.AsType[*RefusedError](err); refused {
		return fmt.Errorf("%w\nTo start all the same, pass --no-preflight", err)
	}
	return err
}

// checkLogin refuses an agent that has none of its keys, and no other way to log in.
func (r *request) checkLogin() error {
	file, _ := environment.Read(r.project.Path(project.EnvFile)) // A fault in it has been refused.
	vars, _ := file.Resolve()
	env := environment.Merge(environment.Inherited(r.declared()), vars, r.fetched, r.sandbox.options.Env, r.agent.options.Env, r.Env)
	var keys []string
	for _, variable := range r.declared() {
		if env[variable.GetName()] != "" && (variable.GetSecret() || variable.GetEndpoint()) {
			return nil
		} else if variable.GetSecret() {
			keys = append(keys, variable.GetName())
		}
	}
	// An option, a mount or a hook may bring a login of another kind.
	if len(keys) == 0 || len(r.agent.asked)+len(r.sandbox.asked)+len(r.Hooks.Host.OnWorktreeReady) > 0 {
		return nil
	}
	return refusal.Errorf("the agent %s has no login: set %s, in your environment, in .sandcastle/.env or under [secrets] in the config", r.agent.Name(), strings.Join(keys[:min(len(keys), 3)], " or "))
}

// tryBase sets up a sandbox on the commit that the tasks start from, looks for the agent
// in it, and runs the check.
func (n *night) tryBase(ctx context.Context) error {
	branch, commit := n.destination.Start()
	options := n.runOptions()
	options.Name, options.CheckRetries, options.Resolve = "preflight", 0, false
	r := asideRequest(toMergeInSandbox, options, commit)
	defer r.close()
	w, log, err := begin(ctx, r)
	if err != nil {
		return errorOf(r.unstarted(ctx, err))
	}
	d := w.delivery(r, log)
	err = log.while(ctx, func(ctx context.Context) error {
		if program := n.probes[0].agent.Description.GetAgent().GetProgram(); program != "" || r.Check == "" {
			if err := d.inScratchSandbox(ctx, commit, func(s *liveSandbox) error { return s.findAgent(ctx, r) }); err != nil || r.Check == "" {
				return err
			}
		}
		failure, err := d.check(ctx, commit)
		if d.announceVerdict(); failure == "" {
			return err
		}
		said := strings.TrimSpace(failure + "\n" + log.result.Check.Output)
		return refusal.Errorf("the check fails on %s before any task has begun, so mend that first: %s", branch, said)
	})
	return errorOf(w.end(ctx, log, err, false))
}

func (s *liveSandbox) findAgent(ctx context.Context, r *request) error {
	traits := r.agent.Description.GetAgent()
	ctx, watch := timeout("looking for the agent", "hook-timeout", r.HookTimeout).Start(ctx)
	defer watch.Stop()
	start := &pb.ExecStart{Argv: wire.Bytes([]string{"sh", "-c", `command -v "$1"`, "sh", cmp.Or(traits.GetProgram(), "sh")})}
	if path := r.agent.options.Env["PATH"]; path != "" {
		start.Env = wire.Bytes([]string{"PATH=" + path})
	}
	exit, err := s.exec(ctx, s.env(r, 0), start, wire.Stdio{Stdout: io.Discard, Stderr: io.Discard})
	if err == nil && exit.GetCode() != 0 {
		return refusal.Errorf("the sandbox %s has no program %s: install it there with `%s`", r.sandbox.Name(), traits.GetProgram(), traits.GetInstall())
	}
	return err
}
