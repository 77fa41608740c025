package core

import (
	"context"
	"fmt"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/core/internal/environment"
	"github.com/sandcastle-go/sandcastle/core/internal/store"
	"github.com/sandcastle-go/sandcastle/core/internal/worktree"
	"github.com/sandcastle-go/sandcastle/internal/files"
	"github.com/sandcastle-go/sandcastle/internal/pluginhost"
	"github.com/sandcastle-go/sandcastle/internal/wire"
	pb "github.com/sandcastle-go/sandcastle/proto/sandcastle/plugin/v1"
)

// liveSandbox is a sandbox on a worktree, with the request that describes it.
type liveSandbox struct {
	worktree *heldWorktree
	request  *request
	// record is set from just before the sandbox is made.
	record *store.Sandbox
	box    *pluginhost.Box
	// fileEnv are the variables of the .env files.
	fileEnv environment.Vars
}

// create makes the sandbox and runs its hooks. Close must follow, even if it fails.
func (s *liveSandbox) create(ctx context.Context, log *runLog) (err error) {
	w, r := s.worktree, s.request
	if s.fileEnv, err = s.readEnvFiles(log.warn); err != nil {
		return err
	}
	log.hide(s.secrets(r))
	log.phase(event.PhaseSandbox, "")
	var mounts []*pb.Mount
	if r.sandbox.unconfined() {
		err = w.tree.Expose(r.settingUpGit(ctx))
	} else {
		mounts, err = w.tree.Share(r.settingUpGit(ctx))
	}
	if err != nil {
		return err
	}
	if err := s.start(ctx, mounts, log); err != nil {
		return err
	}
	hooks, ctx := errgroup.WithContext(ctx)
	hooks.Go(func() error { return runHooks(ctx, r.Hooks.Host.OnSandboxReady, r.HookTimeout, log, w.hostShell(log)) })
	hooks.Go(func() error { return runHooks(ctx, r.Hooks.Sandbox.OnSandboxReady, r.HookTimeout, log, s.shell()) })
	return hooks.Wait()
}

func (s *liveSandbox) start(ctx context.Context, mounts []*pb.Mount, log *runLog) (err error) {
	w, provider := s.worktree, s.request.sandbox
	record := &store.Sandbox{ID: newID(), WorktreeID: w.tree.ID(), Provider: provider.Name(), Options: provider.options.JSON}
	if err := w.db.SaveSandbox(*record); err != nil {
		return err
	}
	s.record = record
	stateDir := sandboxStateDir(w.tree, record.ID)
	if err := os.MkdirAll(stateDir, 0o700); err != nil {
		return err
	}
	s.box, err = provider.Create(ctx, record.Options, &pb.CreateRequest{
		Id: record.ID, Workspace: []byte(w.tree.Dir()), Mounts: mounts,
		NetworkMode: networkModes[s.request.NetworkMode], StateDir: []byte(stateDir),
	}, log.notice)
	if err != nil {
		return &SandboxError{Sandbox: provider.Name(), Err: err}
	}
	record.Handle = s.box.GetHandle()
	return w.db.SaveSandbox(*record)
}

// exec runs a command with env beneath its own variables.
func (s *liveSandbox) exec(ctx context.Context, env environment.Vars, start *pb.ExecStart, stdio wire.Stdio) (*pb.ExecExit, error) {
	start.Env = append(wire.Bytes(env.List()), start.GetEnv()...)
	exit, err := s.box.Exec(ctx, start, stdio)
	if pluginhost.Lost(err) {
		err = &SandboxError{Sandbox: s.record.Provider, Err: err}
	}
	return exit, err
}

// perform does a request's job.
func (s *liveSandbox) perform(ctx context.Context, r *request, log *runLog) error {
	a := &agent{sandbox: s, request: r, log: log, stored: map[string]string{}}
	defer a.leave(ctx)
	if r.purpose.hasTerminal() {
		return a.interact(ctx)
	}
	return a.iterate(ctx)
}

// close destroys the sandbox, and then takes stock of the worktree.
func (s *liveSandbox) close(ctx context.Context, log *runLog) (err error) {
	w := s.worktree
	log.phase(event.PhaseCleanUp, "")
	if s.record != nil {
		err = destroySandbox(context.WithoutCancel(ctx), s.request.sandbox.Provider, w.db, w.tree, *s.record)
	}
	return also(err, w.collect(ctx, s.request, log, w.tree.Settle))
}

func destroySandbox(ctx context.Context, provider *pluginhost.Provider, db *store.Store, tree *worktree.Worktree, record store.Sandbox) error {
	stateDir := sandboxStateDir(tree, record.ID)
	if err := provider.Destroy(ctx, record.Options, &pb.SandboxRef{Id: record.ID, Handle: record.Handle, StateDir: []byte(stateDir)}); err != nil {
		return &SandboxError{Sandbox: record.Provider, Err: fmt.Errorf("%s could not be removed: %w", record.ID, err)}
	}
	return also(files.RemoveAll(stateDir), db.ForgetSandbox(record.ID))
}

func sandboxStateDir(tree *worktree.Worktree, id string) string {
	return tree.StatePath("sandbox-" + id)
}
