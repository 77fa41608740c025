package core

import (
	"context"
	"io"
	"time"

	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/core/internal/allowance"
	"github.com/sandcastle-go/sandcastle/core/internal/worktree"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// MergeOptions describe a merge. The fields without a comment are as in
// [RunOptions]. Those of the sandbox and the agent matter only with Check or Resolve.
type MergeOptions struct {
	Dir, Name string
	// Branch has the commits, and Into is by default the branch that Dir is on.
	Branch, Into string
	// AllowProtected merges what would be held for a person. No agent may then add to it.
	AllowProtected bool
	Protected      []string

	Check        string
	CheckRetries int
	CheckJobs    int
	Resolve      bool

	Agent       sdk.AgentSpec
	Sandbox     sdk.SandboxSpec
	NetworkMode NetworkMode
	AllowHosts  []string
	KeyBroker   *bool
	Env         map[string]string
	Secrets     map[string]string
	Copy        []string
	Hooks       Hooks
	Retries     *int

	MaxCost   float64
	MaxTokens int64
	Price     Price
	Timeout   time.Duration
	Until     time.Time

	IdleTimeout, HookTimeout, CheckTimeout                time.Duration
	GitTimeout, CopyTimeout, CollectTimeout, MergeTimeout time.Duration

	OnEvent func(event.Event)
	Log     io.Writer
	Trust   bool

	configured *RunOptions
	shared     *allowance.Allowance
}

// ForMerge returns what of the options applies to a merge of branch.
func (o RunOptions) ForMerge(branch string) MergeOptions {
	return MergeOptions{
		Dir: o.Dir, Name: o.Name, Branch: branch, Into: o.Into, Protected: o.Protected, Check: o.Check, CheckRetries: o.CheckRetries, CheckJobs: o.CheckJobs, Resolve: o.Resolve,
		Agent: o.Agent, Sandbox: o.Sandbox, NetworkMode: o.NetworkMode, AllowHosts: o.AllowHosts, KeyBroker: o.KeyBroker, Env: o.Env, Secrets: o.Secrets, Copy: o.Copy, Hooks: o.Hooks, Retries: o.Retries,
		MaxCost: o.MaxCost, MaxTokens: o.MaxTokens, Price: o.Price, Timeout: o.Timeout, Until: o.Until, shared: o.shared,
		IdleTimeout: o.IdleTimeout, HookTimeout: o.HookTimeout, CheckTimeout: o.CheckTimeout,
		GitTimeout: o.GitTimeout, CopyTimeout: o.CopyTimeout, CollectTimeout: o.CollectTimeout, MergeTimeout: o.MergeTimeout,
		OnEvent: o.OnEvent, Log: o.Log, Trust: o.Trust, configured: o.configured,
	}
}

func (o MergeOptions) request() *request {
	purpose := toMerge
	if o.Check != "" || o.Resolve {
		purpose = toMergeInSandbox
	}
	r := newRequest(purpose, RunOptions{
		Dir: o.Dir, Name: o.Name, Strategy: StrategyMergeToHead, Into: o.Into, Protected: o.Protected, Check: o.Check, CheckRetries: o.CheckRetries, CheckJobs: o.CheckJobs, Resolve: o.Resolve,
		Agent: o.Agent, Sandbox: o.Sandbox, NetworkMode: o.NetworkMode, AllowHosts: o.AllowHosts, KeyBroker: o.KeyBroker, Env: o.Env, Secrets: o.Secrets, Copy: o.Copy, Hooks: o.Hooks, Retries: o.Retries,
		MaxCost: o.MaxCost, MaxTokens: o.MaxTokens, Price: o.Price, Timeout: o.Timeout, Until: o.Until, shared: o.shared,
		IdleTimeout: o.IdleTimeout, HookTimeout: o.HookTimeout, CheckTimeout: o.CheckTimeout,
		GitTimeout: o.GitTimeout, CopyTimeout: o.CopyTimeout, CollectTimeout: o.CollectTimeout, MergeTimeout: o.MergeTimeout,
		OnEvent: o.OnEvent, Log: o.Log, Trust: o.Trust, configured: o.configured,
	})
	r.incoming, r.job = &worktree.Incoming{Branch: o.Branch, AllowProtected: o.AllowProtected}, &job{}
	return r
}

// Merge takes any branch through the queue and the check that a run's commits go
// through. The result is never nil, and its commits are all that the branch brings.
// That they could not be merged is no error; see [Result.Merge].
//
// The branch itself is left as it is: an agent works on a temporary copy of it.
func Merge(ctx context.Context, options MergeOptions) (*Result, error) {
	return merge(ctx, options.request())
}

func merge(ctx context.Context, r *request) (*Result, error) {
	defer r.close()
	w, log, err := begin(ctx, r)
	if err != nil {
		return r.unstarted(ctx, err)
	}
	return w.end(ctx, log, log.while(ctx, w.delivery(r, log).run), false)
}
