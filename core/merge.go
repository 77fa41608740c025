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
	options := carry[MergeOptions](o)
	options.Branch, options.configured, options.shared = branch, o.configured, o.shared
	return options
}

func (o MergeOptions) request() *request {
	purpose := toMerge
	if o.Check != "" || o.Resolve {
		purpose = toMergeInSandbox
	}
	run := carry[RunOptions](o)
	run.Strategy, run.Branch, run.configured, run.shared = StrategyMergeToHead, "", o.configured, o.shared
	r := newRequest(purpose, run)
	r.incoming, r.job = &worktree.Incoming{Branch: o.Branch, AllowProtected: o.AllowProtected}, &job{}
	return r
}

// Merge takes any branch through the queue and the check that a run's commits go
// through. The result is never nil, and its commits are all that the branch brings.
// That they could not be merged is no error; see [Result.Merge].
//
// The branch itself is left as it is: an agent works on a temporary copy of it.
func Merge(ctx context.Context, options MergeOptions) (*Result, error) {
	r := options.request()
	return inWorktree(ctx, r, func(ctx context.Context, w *heldWorktree, log *runLog) error { return w.delivery(r, log).run(ctx) })
}
