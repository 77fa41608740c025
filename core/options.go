package core

import (
	"io"
	"os"
	"time"

	"github.com/sandcastle-go/sandcastle/core/event"
	"github.com/sandcastle-go/sandcastle/core/internal/allowance"
	"github.com/sandcastle-go/sandcastle/core/internal/completion"
	"github.com/sandcastle-go/sandcastle/core/internal/prompt"
	"github.com/sandcastle-go/sandcastle/core/internal/vault"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// RunOptions describe a run. All but the prompt have a default. Relative paths
// of files start from Dir. For a run in a [Worktree] or a [Sandbox], leave out
// what was settled when that was created.
type RunOptions struct {
	// Dir is any folder in the repository; by default the current one.
	Dir string
	// Name is for people, to tell runs apart.
	Name string

	// Agent is Claude Code by default.
	Agent sdk.AgentSpec
	// Sandbox is by default the one that a .sandcastle/Dockerfile or Containerfile
	// implies, and otherwise the first of native, docker and podman that works.
	Sandbox     sdk.SandboxSpec
	NetworkMode NetworkMode
	// AllowHosts may be reached under NetworkAllow, which they make the default, and under
	// NetworkPublic. Each is a host, *.suffix or address with an optional port, a range of
	// addresses, or a preset: npm, pypi, go, crates or github.
	AllowHosts []string
	// KeyBroker keeps agents' keys on the host, and gives the sandbox placeholders; true if nil.
	KeyBroker *bool
	// Env wins over .sandcastle/.env and the providers' own variables.
	Env map[string]string
	// Secrets has, by a variable's name, the shell command that prints its value on the
	// host. They win over .sandcastle/.env.
	Secrets map[string]string

	// Prompt reaches the agent byte for byte. PromptFile has its {{KEY}}
	// placeholders filled from Args, and its !`commands` run in the sandbox before
	// each iteration. Exactly one of the two must be given.
	Prompt     string
	PromptFile string
	Args       map[string]string

	// Strategy is by default StrategyBranch if Branch is set, and otherwise the
	// sandbox's own default.
	Strategy Strategy
	// Branch is made from BaseBranch, by default the target, if it does not exist.
	Branch, BaseBranch string
	// Into is the target branch, by default the one that Dir is on. Without Branch it
	// makes StrategyMergeToHead the default, which starts from its tip and lands there.
	Into string
	// Copy are paths, usually ignored ones, to copy into the worktree. They are
	// relative to the folder that has .sandcastle.
	Copy []string
	// Protected are patterns, as in .gitignore, of paths that only a person may
	// merge. Every .sandcastle is protected.
	Protected []string
	Hooks     Hooks

	// Check is a shell command that the very commit which the target would become must
	// pass, in a fresh sandbox with the hooks and without the agent's keys. It makes
	// StrategyMergeToHead the default. Under StrategyBranch the branch's tip is checked.
	Check string
	// CheckRetries is how often a failed check's output goes back to the agent.
	CheckRetries int
	// CheckJobs is how many of this process's merges into one target are checked at
	// once, each on top of those before it; 8 by default.
	CheckJobs int
	// Resolve gives a conflict to the agent. It too makes StrategyMergeToHead the default.
	Resolve bool

	// MaxIterations is 1 by default.
	MaxIterations int
	// CompletionSignal lists the words with which the agent can end the
	// iterations; by default [DefaultCompletionSignal].
	CompletionSignal []string
	// Retries is how often an iteration is tried again after a rate limit or a
	// transient failure; 3 if nil.
	Retries *int

	// MaxCost, in US dollars, and MaxTokens, of all kinds, stop the agent with a
	// [LimitError]. They are refused for an agent that does not report what they count.
	MaxCost   float64
	MaxTokens int64
	// Price gives a cost to the tokens for which the agent has reported none.
	Price Price
	// Timeout and Until stop the whole run with a [LimitError].
	Timeout time.Duration
	Until   time.Time
	// MaxUnchanged ends the iterations after so many in a row that changed no commit
	// and no file; 5 if nil, and never if 0.
	MaxUnchanged *int

	// OutputTag asks for the agent's last <tag>…</tag> as [Result.Output].
	OutputTag string
	// OutputSchema is a file with the JSON Schema that the output must fit.
	OutputSchema string
	// Output, made by [Into] or [Matching], takes the place of OutputSchema.
	Output OutputTarget
	// OutputRetries is how often the agent is asked again for a missing or wrong
	// output: in the same session, if it has sessions.
	OutputRetries int

	// ResumeSession continues the session with that id, from any earlier run in this
	// repository. With ForkSession it goes on under a new id.
	ResumeSession string
	ForkSession   bool

	// Terminal is the one that [Interactive] and [Shell] use; by default the process's own.
	Terminal *os.File

	// IdleTimeout ends an agent that prints nothing; 10 minutes by default.
	IdleTimeout time.Duration
	// CompletionTimeout is how long an agent has to exit after its signal, before
	// it is stopped and taken to have succeeded; 1 minute by default.
	CompletionTimeout time.Duration
	// HookTimeout is for each hook that has none of its own; 1 minute by default.
	HookTimeout time.Duration
	// ExpressionTimeout is for each command in a prompt file; 30 seconds by default.
	ExpressionTimeout time.Duration
	// CheckTimeout fails a check that takes longer; 30 minutes by default.
	CheckTimeout time.Duration
	// These four are how long a step may make no progress. By default: 10 seconds
	// to set up git, 1 minute to copy, and 30 seconds to collect commits or merge.
	GitTimeout, CopyTimeout, CollectTimeout, MergeTimeout time.Duration

	// OnEvent is called for each event, one at a time. The run waits for it, so a
	// slow consumer slows the agent down and no memory grows.
	OnEvent func(event.Event)
	// Log, such as os.Stderr or a file, gets the events as plain lines. It is in
	// addition to the run's own log file.
	Log io.Writer
	// Trust lets the repository's files have power over the host for this run,
	// without the agreement that [Trust] records.
	Trust bool

	// configured is what LoadConfig returned. What still has that value came from
	// the repository, and not from the caller.
	configured *RunOptions
	// shared, unless nil, has the limits and the pauses that the run has in common with others.
	shared *allowance.Allowance
	// commands and vault are set in configured alone.
	commands commandsAsRead
	vault    *vault.Vault
}

const (
	// DefaultCompletionSignal ends the iterations unless other signals are given:
	// <promise>COMPLETE</promise>.
	DefaultCompletionSignal = completion.Default
	// MaxPromptBytes is the limit on a prompt, once it is expanded: 32 MiB.
	MaxPromptBytes = prompt.Limit
)

// Strategy says where the agent works, and where its commits go.
type Strategy string

const (
	// StrategyHead works in the user's own folder, and commits to their branch.
	StrategyHead Strategy = "head"
	// StrategyMergeToHead works in a worktree, and merges into the user's branch.
	StrategyMergeToHead Strategy = "merge-to-head"
	// StrategyBranch works in a worktree, and leaves the commits on a named branch.
	StrategyBranch Strategy = "branch"
)

// NetworkMode says what a sandbox may reach. Empty leaves it to the provider.
type NetworkMode string

const (
	// NetworkOpen is whatever the host or the engine can reach.
	NetworkOpen NetworkMode = "open"
	// NetworkPublic is every public address, and the allowed hosts.
	NetworkPublic NetworkMode = "public"
	// NetworkAllow is only the allowed hosts, and the agent's own.
	NetworkAllow NetworkMode = "allow"
	// NetworkNone is only the sandbox's own loopback and, where it has tunnels, the agent's own hosts.
	NetworkNone NetworkMode = "none"
)

// Hooks are set-up commands. Each list runs in order, in the worktree, and the
// two OnSandboxReady lists run side by side.
type Hooks struct {
	Host    HostHooks
	Sandbox SandboxHooks
}

// HostHooks run on the host, with its environment.
type HostHooks struct {
	OnWorktreeReady []Hook
	OnSandboxReady  []Hook
}

// SandboxHooks run in the sandbox.
type SandboxHooks struct {
	OnSandboxReady []Hook
}

// Hook is a shell command. If it fails or times out, so does the run.
type Hook struct {
	Command string
	Timeout time.Duration
	// Sudo runs a sandbox's hook as root there.
	Sudo bool
}

// NamedAgent chooses any installed agent, with options as a user would type them.
func NamedAgent(name string, options map[string]string) sdk.AgentSpec {
	return sdk.AgentSpec{Name: name, Options: sdk.OptionsOf(options)}
}

// NamedSandbox chooses any installed sandbox, with options as a user would type them.
func NamedSandbox(name string, options map[string]string) sdk.SandboxSpec {
	return sdk.SandboxSpec{Name: name, Options: sdk.OptionsOf(options)}
}
