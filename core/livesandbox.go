package core

import (
	"context"
	"fmt"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/core/internal/egress"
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
	// isolated is nil unless files must be synced.
	isolated *isolatedSandbox
	// fileEnv are the variables of the .env files.
	fileEnv environment.Vars
	// withheld are variables that no command gets.
	withheld []string
	// withoutHostHooks is set if those have run, before an agent's files were there.
	withoutHostHooks bool
	// forOneAgent is set if the request's agent is the only one that it will have.
	forOneAgent bool

	network network
	// access is that of the agent whose turn it is.
	access access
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
	if err := s.isolated.syncIn(ctx, r, log); err != nil {
		return err
	}
	onHost := r.Hooks.Host.OnSandboxReady
	if s.withoutHostHooks {
		onHost = nil
	}
	hooks, hooking := errgroup.WithContext(ctx)
	hooks.Go(func() error {
		return runHooks(hooking, onHost, r.HookTimeout, log, w.hostShell(log))
	})
	hooks.Go(func() error {
		return s.network.explain(runHooks(hooking, r.Hooks.Sandbox.OnSandboxReady, r.HookTimeout, log, s.shell(log)), log.redact)
	})
	if err := hooks.Wait(); err != nil || len(onHost) == 0 {
		return err
	}
	return s.isolated.syncIn(ctx, r, log)
}

// refresh readies the sandbox for another run.
func (s *liveSandbox) refresh(ctx context.Context, r *request, log *runLog) error {
	if err := s.isolated.syncOut(ctx, r, log.record); err != nil {
		return err
	}
	if err := s.worktree.tree.Refresh(r.settingUpGit(ctx)); err != nil {
		return err
	}
	return s.isolated.syncIn(ctx, r, log)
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
	create := &pb.CreateRequest{Id: record.ID, StateDir: []byte(stateDir)}
	s.network.plan = s.request.networkPlan()
	s.network.plan.apply(create, s.foreseenHosts())
	if !provider.isolated() {
		create.Workspace, create.Mounts = []byte(w.tree.Dir()), mounts
	}
	if s.box, err = provider.Create(ctx, record.Options, create, log.notice); err != nil {
		return &SandboxError{Sandbox: provider.Name(), Err: err}
	}
	if provider.isolated() {
		s.isolated = newIsolated(w.tree, record, s.request.project.Repo.Dir)
		s.isolated.box = s.box
	}
	record.Handle = s.box.GetHandle()
	if err := w.db.SaveSandbox(*record); err != nil {
		return err
	}
	s.network.reportTo(log.decided)
	if err := s.network.open(ctx, s.box, s.givenEnv(s.request), log.warn); err != nil {
		return &SandboxError{Sandbox: provider.Name(), Err: err}
	}
	return nil
}

// foreseenHosts are the agent's, if that is known before the sandbox is made.
func (s *liveSandbox) foreseenHosts() egress.List {
	if !s.forOneAgent {
		return nil
	}
	endpoints, _ := s.request.endpointsIn(s.givenEnv(s.request)) // Its turn begins with the same error.
	return s.request.agentHosts(endpoints)
}

// exec runs a command with env beneath its own variables.
func (s *liveSandbox) exec(ctx context.Context, env environment.Vars, start *pb.ExecStart, stdio wire.Stdio) (*pb.ExecExit, error) {
	start.Env = append(wire.Bytes(env.List()), start.GetEnv()...)
	exit, err := s.box.Exec(ctx, start, stdio)
	s.isolated.used(err)
	if pluginhost.Lost(err) {
		err = &SandboxError{Sandbox: s.record.Provider, Err: err}
	}
	return exit, err
}

// once is the whole life of a sandbox that is made for one turn.
func (s *liveSandbox) once(ctx context.Context, log *runLog, turn turn) error {
	s.forOneAgent = true
	err := s.create(ctx, log)
	if err == nil {
		err = s.perform(ctx, s.request, log, turn)
	}
	return also(err, s.close(ctx, log))
}

// perform gives a request's agent a turn.
func (s *liveSandbox) perform(ctx context.Context, r *request, log *runLog, turn turn) error {
	defer s.dismiss()
	if err := s.admit(ctx, r, log); err != nil {
		return err
	}
	a := &agent{sandbox: s, request: r, log: log, resume: r.ResumeSession, fork: r.ForkSession, stored: map[string]string{}}
	defer a.leave(ctx)
	return turn(a, ctx)
}

// close destroys the sandbox, and then takes stock of the worktree.
func (s *liveSandbox) close(ctx context.Context, log *runLog) (err error) {
	w, r := s.worktree, s.request
	log.phase(event.PhaseCleanUp, "")
	s.network.close()
	if s.record != nil {
		// In a sandbox that was kept, what a command has left running may have gone on writing.
		if r.purpose == toKeepSandbox || s.isolated.mayHaveMore() {
			err = s.isolated.syncOut(ctx, r, log.record)
		}
		err = also(err, endSandbox(context.WithoutCancel(ctx), r.sandbox.Provider, w.db, w.tree, *s.record, s.isolated))
	}
	return also(err, w.collect(ctx, r, log, w.tree.Settle))
}

// endSandbox destroys a sandbox, unless it has the only copy of some work.
func endSandbox(ctx context.Context, provider *pluginhost.Provider, db *store.Store, tree *worktree.Worktree, record store.Sandbox, isolated *isolatedSandbox) error {
	defer isolated.release()
	if kept := isolated.keep(ctx, provider, db); kept != nil {
		return kept
	}
	if err := provider.Destroy(ctx, record.Options, sandboxRef(tree, record)); err != nil {
		return &SandboxError{Sandbox: record.Provider, Err: fmt.Errorf("%s could not be removed: %w", record.ID, err)}
	}
	return forgetSandbox(db, tree, record.ID)
}

func forgetSandbox(db *store.Store, tree *worktree.Worktree, id string) error {
	return also(files.RemoveAll(sandboxStateDir(tree, id)), db.ForgetSandbox(id))
}

func sandboxRef(tree *worktree.Worktree, record store.Sandbox) *pb.SandboxRef {
	return &pb.SandboxRef{Id: record.ID, Handle: record.Handle, StateDir: []byte(sandboxStateDir(tree, record.ID))}
}

func sandboxStateDir(tree *worktree.Worktree, id string) string {
	return tree.StatePath("sandbox-" + id)
}
