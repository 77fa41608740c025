package core

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"sync"

	"github.com/sandcastle-go/sandcastle/core/internal/allowance"
	"github.com/sandcastle-go/sandcastle/core/internal/environment"
	"github.com/sandcastle-go/sandcastle/core/internal/project"
	"github.com/sandcastle-go/sandcastle/core/internal/worktree"
	"github.com/sandcastle-go/sandcastle/internal/refusal"
	"github.com/sandcastle-go/sandcastle/internal/watchdog"
)

// request is options on their way through every check that can be made before
// anything is made. It holds plugins until it is closed.
type request struct {
	RunOptions
	id      string
	purpose purpose
	// kind, if set, is recorded in place of the purpose's.
	kind    RunKind
	project project.Project
	// home is the project that the providers' options are about, if that is another.
	home project.Project
	// inSandbox is set if the sandbox exists already, as plan is if the worktree does.
	inSandbox bool

	agent, sandbox *provider
	// fallbacks are the sandboxes to try if this one cannot work here.
	fallbacks []string
	incoming  *worktree.Incoming
	landing   *landing
	plan      *worktree.Plan
	job       *job
	allowance *allowance.Allowance
	// fetched has the values of Secrets, if the request makes a sandbox.
	fetched environment.Vars
	// resumable is set if the options are stored, and resumes if they were.
	resumable bool
	resumes   *resumption
	// warnings wait here for the run's log.
	warnings []string
}

// purpose is what a request is for.
type purpose int

const (
	toIterate purpose = iota
	toInteract
	toShell
	// toMergeInSandbox is a merge with a check, or with an agent for its conflicts.
	toMergeInSandbox
	toMerge
	toKeepSandbox
	toKeepWorktree
)

func (p purpose) hasAgent() bool    { return p <= toMergeInSandbox }
func (p purpose) hasJob() bool      { return p <= toShell }
func (p purpose) hasTerminal() bool { return p == toInteract || p == toShell }

func newID() string {
	id := make([]byte, 6)
	rand.Read(id)
	return hex.EncodeToString(id)
}

func newRequest(purpose purpose, options RunOptions) *request {
	r := &request{RunOptions: options.withDefaults(), id: newID(), purpose: purpose}
	r.configured = cmp.Or(r.configured, &RunOptions{})
	r.allowance = r.newAllowance()
	return r
}

// prepare makes each check that applies.
func (r *request) prepare(ctx context.Context) error {
	hasWorktree := r.plan != nil
	for _, step := range []struct {
		applies bool
		do      func(context.Context) error
	}{
		{!hasWorktree, r.locate},
		{true, r.validate},
		{true, r.openProviders},
		{!hasWorktree, r.planWorktree},
		{r.resumes != nil, r.replan},
		{r.purpose != toMerge, r.checkTrust},
		{r.purpose.hasJob(), r.compileJob},
		{r.usesAgent(), r.checkAgent},
		{r.makesSandbox(), r.checkSandbox},
		{r.makesSandbox(), r.fetchSecrets},
		{r.makesSandbox() && !hasWorktree && r.usesAgent() && r.purpose != toShell, r.checkHostKey},
		{true, r.prepareChat},
	} {
		if step.applies {
			if err := step.do(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *request) makesSandbox() bool {
	return !r.inSandbox && r.purpose != toKeepWorktree && r.purpose != toMerge
}

// usesAgent is false for a merge whose agent is known only for its keys, which the check must not get.
func (r *request) usesAgent() bool {
	return r.purpose.hasJob() || r.purpose.hasAgent() && (r.Resolve || r.CheckRetries > 0)
}

func (r *request) settingUpGit(ctx context.Context) context.Context {
	return watchdog.With(ctx, timeout("git set-up", "git-timeout", r.GitTimeout))
}

func (r *request) locate(ctx context.Context) (err error) {
	r.project, err = project.Find(r.settingUpGit(ctx), r.Dir)
	return err
}

// findProject is locate for what has no options.
func findProject(ctx context.Context, dir string) (project.Project, error) {
	r := &request{RunOptions: RunOptions{Dir: dir}.withDefaults()}
	err := r.locate(ctx)
	return r.project, err
}

func (r *request) planWorktree(ctx context.Context) (err error) {
	switch {
	case r.Strategy == StrategyHead && r.purpose == toKeepWorktree:
		return refusal.Errorf("the strategy head works in your own folder and makes no worktree: use merge-to-head or a branch")
	case r.Branch == "" && r.purpose == toKeepSandbox:
		return refusal.Errorf("a sandbox that is kept works on a named branch: set Branch, or make it from a Worktree")
	case r.Strategy == StrategyHead && (r.Check != "" || r.Resolve):
		return refusal.Errorf("the strategy head commits straight to your branch, with no merge to check or resolve: use --strategy merge-to-head, or --no-check and --resolve=false")
	case r.Strategy != "":
	case r.Branch != "":
		r.Strategy = StrategyBranch
	case r.purpose == toKeepWorktree || r.sandbox.isolated() || r.Check != "" || r.Resolve || r.Into != "" || r.landing != nil:
		r.Strategy = StrategyMergeToHead
	default:
		r.Strategy = StrategyHead
	}
	holder := "run " + r.id
	if r.Name != "" {
		holder = fmt.Sprintf("run %s (%s)", r.id, r.Name)
	}
	r.plan, err = worktree.Prepare(r.settingUpGit(ctx), r.project, worktree.Options{
		ID: r.id, Holder: holder, Strategy: worktree.Strategy(r.Strategy),
		Branch: r.Branch, BaseBranch: r.BaseBranch, Copy: r.Copy, Protected: r.Protected, Incoming: r.incoming,
		Into: r.Into, Lands: r.landing != nil,
	})
	return err
}

func (r *request) close() {
	var closing sync.WaitGroup
	closing.Go(r.agent.close)
	r.sandbox.close()
	closing.Wait()
}
