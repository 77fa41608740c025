package cli

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/internal/clocktime"
)

// purpose is a set of the commands that start an agent.
type purpose int

const (
	toRun purpose = 1 << iota
	toInteract
	toShell
	toMerge
	toWork
	toSolve

	atTerminal = toInteract | toShell
	prompted   = toRun | toInteract | toWork
	iterating  = toRun | toWork
	unattended = toRun | toMerge | toWork
	branching  = toRun | atTerminal
	committing = unattended | atTerminal
	always     = committing | toSolve
)

// runFlag is a flag of `run`. Any other command that has one of that name takes it from here.
type runFlag struct {
	name      string
	appliesTo purpose
	usage     string
	define    definer
}

type runOptions = core.RunOptions

// runFlagTable is in the order of the help. A flag with nil sets no option by itself, and is read by name.
var runFlagTable = []runFlag{
	{"prompt", toRun | toInteract, "the `TEXT` that the agent gets, byte for byte; - reads it from stdin", text(func(o *runOptions) *string { return &o.Prompt })},
	{"prompt-file", prompted, "a prompt `FILE` with {{KEY}} placeholders and shell expressions", text(func(o *runOptions) *string { return &o.PromptFile })},
	{"arg", prompted, "`KEY=VALUE` for a placeholder", list(func(o *runOptions, pairs []string) error { return addPairs(&o.Args, pairs) })},

	{"agent", always, "the agent's `NAME`, such as codex (default claude-code)", text(nil)},
	{"model", always, "the `MODEL` that the agent uses", text(nil)},
	{"agent-opt", always, "`KEY=VALUE`, an option of the agent", list(nil)},
	{"sandbox", always, "the sandbox's `NAME`, such as podman (default native, or docker with a .sandcastle/Dockerfile)", text(nil)},
	{"sandbox-opt", always, "`KEY=VALUE`, an option of the sandbox", list(nil)},
	{"network-mode", always, "`MODE`: open, public, allow or none (default allow if there are allowed hosts, else the sandbox's own)", text(func(o *runOptions) *string { return (*string)(&o.NetworkMode) })},
	{"allow-host", always, "let the sandbox reach `HOST`, *.suffix, HOST:PORT, npm, pypi, go, crates or github", list(addHosts)},
	{"key-broker", always, "keep API keys on the host; =false gives the sandbox the real ones", onOff(true, func(o *runOptions, on bool) { o.KeyBroker = &on })},
	{"env", always, "`KEY=VALUE` for the sandbox, or KEY to pass yours on", list(func(o *runOptions, pairs []string) error { return addEnv(&o.Env, pairs) })},
	{"secret", always, "`KEY=COMMAND` for the sandbox, with the value that the command prints here", list(addSecrets)},
	{"profile", always, "the config's `PROFILE` to use", text(nil)},

	{"strategy", branching, "`STRATEGY`: head, merge-to-head or branch (default head, or merge-to-head with a check or an isolated sandbox)", text(func(o *runOptions) *string { return (*string)(&o.Strategy) })},
	{"branch", branching, "leave the commits on `BRANCH`", text(func(o *runOptions) *string { return &o.Branch })},
	{"base-branch", branching, "make a new branch from `BRANCH` (default the target)", text(func(o *runOptions) *string { return &o.BaseBranch })},
	{"into", committing, "the target `BRANCH`, to merge into (default the one that you are on)", text(func(o *runOptions) *string { return &o.Into })},
	{"copy", committing, "copy `PATH`, such as node_modules, into the worktree", list(func(o *runOptions, paths []string) error { o.Copy = paths; return nil })},

	{"check", committing, "merge only if `COMMAND` passes on the result, in a fresh sandbox", text(func(o *runOptions) *string { return &o.Check })},
	{"no-check", committing, "leave out the config's check", onOff(false, nil)},
	{"check-retries", unattended, "give a failed check back to the agent up to `N` times", number(func(o *runOptions, n int) error { o.CheckRetries = n; return nil })},
	{"resolve", unattended, "give a conflict to the agent", onOff(false, func(o *runOptions, on bool) { o.Resolve = on })},

	{"max-iterations", iterating, "run the agent up to `N` times (default 1)", number(func(o *runOptions, n int) error { o.MaxIterations = n; return checkAtLeastOne(n) })},
	{"completion-signal", iterating, "`TEXT` that ends the iterations (default " + core.DefaultCompletionSignal + ")", list(func(o *runOptions, all []string) error { o.CompletionSignal = all; return nil })},
	{"retries", unattended | toSolve, "retry `N` times after a rate limit or a transient failure (default 3)", number(func(o *runOptions, n int) error { o.Retries = &n; return nil })},
	{"output-tag", toRun, "return the agent's last <`TAG`> as its output", text(func(o *runOptions) *string { return &o.OutputTag })},
	{"output-schema", toRun, "a `FILE` with the JSON Schema of the output", text(func(o *runOptions) *string { return &o.OutputSchema })},
	{"output-retries", toRun, "ask up to `N` times more for a wrong output", number(func(o *runOptions, n int) error { o.OutputRetries = n; return nil })},

	{"max-cost", unattended, "stop when this many US `DOLLARS` are spent", dollars(func(o *runOptions, n float64) error { o.MaxCost = n; return checkAboveZero(n) })},
	{"max-tokens", unattended, "stop when `N` tokens are used, the cache's included", tokens(func(o *runOptions, n int64) error { o.MaxTokens = n; return checkAboveZero(n) })},
	{"timeout", unattended, "stop after this long, such as 2h", length(func(o *runOptions) *time.Duration { return &o.Timeout })},
	{"until", unattended, "`WHEN` to stop, such as 07:00 or \"2030-01-31 07:00\"", parsed(setUntil)},
	{"max-unchanged", iterating, "stop after `N` iterations in a row that change nothing; 0 for never (default 5)", number(func(o *runOptions, n int) error { o.MaxUnchanged = &n; return nil })},

	{"resume-session", branching, "continue the agent's session `ID`", text(func(o *runOptions) *string { return &o.ResumeSession })},
	{"fork-session", toRun | toInteract, "continue that session under a new id", onOff(false, func(o *runOptions, on bool) { o.ForkSession = on })},

	{"idle-timeout", unattended | toSolve, "stop an agent that prints nothing for this long (default 10m)", length(func(o *runOptions) *time.Duration { return &o.IdleTimeout })},
	{"completion-timeout", iterating, "time to exit after the signal (default 60s)", length(func(o *runOptions) *time.Duration { return &o.CompletionTimeout })},
	{"hook-timeout", committing, "time for each hook that sets none (default 60s)", length(func(o *runOptions) *time.Duration { return &o.HookTimeout })},
	{"expression-timeout", prompted, "time for each shell expression (default 30s)", length(func(o *runOptions) *time.Duration { return &o.ExpressionTimeout })},
	{"check-timeout", committing, "time for the check (default 30m)", length(func(o *runOptions) *time.Duration { return &o.CheckTimeout })},
	{"git-timeout", committing, "time without progress in git set-up (default 10s)", length(func(o *runOptions) *time.Duration { return &o.GitTimeout })},
	{"copy-timeout", committing, "time without progress in copying (default 60s)", length(func(o *runOptions) *time.Duration { return &o.CopyTimeout })},
	{"collect-timeout", committing, "time without progress in collecting commits (default 30s)", length(func(o *runOptions) *time.Duration { return &o.CollectTimeout })},
	{"merge-timeout", committing, "time without progress in merging (default 30s)", length(func(o *runOptions) *time.Duration { return &o.MergeTimeout })},

	{"name", branching | toMerge, "a `NAME` to show for the run", text(func(o *runOptions) *string { return &o.Name })},
	{"trust", always, "let the repository's config have power over the host, without asking", onOff(false, nil)},
	{"json", always, "print the result as one JSON object", onOff(false, nil)},
}

func addHosts(o *runOptions, hosts []string) error {
	o.AllowHosts = slices.Concat(o.AllowHosts, hosts)
	return nil
}

func addSecrets(o *runOptions, pairs []string) error {
	if addPairs(&o.Secrets, pairs) != nil {
		return errors.New("takes KEY=COMMAND")
	}
	return nil
}

func setUntil(o *runOptions, text string) (err error) {
	now := time.Now()
	if o.Until, err = clocktime.Parse(text, now); err != nil {
		return fmt.Errorf("cannot be %.40q: %w", text, err)
	}
	if !o.Until.After(now) {
		return errors.New("is in the past: give a time that is still to come")
	}
	return nil
}
