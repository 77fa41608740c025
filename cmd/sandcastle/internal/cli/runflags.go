package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sandcastle-go/sandcastle/core"
)

const allowHostUsage = "let the sandbox reach `HOST`, *.suffix, HOST:PORT, npm, pypi, go, crates or github"

// runFlags are the flags that describe a run.
type runFlags struct {
	// prompt and job say whether the command takes a prompt, and an unattended job.
	prompt, job bool
	// merge is set if the work is on a branch already.
	merge bool

	profile string
	// overrides has, for each flag that was given, its change to the config's options.
	overrides map[string]func(*core.RunOptions) error

	agent, model, sandbox  string
	agentOpts, sandboxOpts []string
}

// apply is how a flag's value changes the options.
type apply[T any] func(o *core.RunOptions, value T) error

func to[T any](field func(*core.RunOptions) *T) apply[T] {
	return func(o *core.RunOptions, value T) error {
		*field(o) = value
		return nil
	}
}

func bind[T any](f *runFlags, name string, value *T, change apply[T]) {
	f.overrides[name] = func(o *core.RunOptions) error { return change(o, *value) }
}

func (f *runFlags) register(a *app, command *cobra.Command) {
	type options = core.RunOptions
	set := command.Flags()
	set.SortFlags = false
	f.overrides = map[string]func(*options) error{}
	text := func(name, usage string, change apply[string]) { bind(f, name, set.String(name, "", usage), change) }
	// Unlike a slice flag, an array flag is never split at commas.
	list := func(name, usage string, change apply[[]string]) {
		bind(f, name, set.StringArray(name, nil, usage+"; may be repeated"), change)
	}
	number := func(name, usage string, change apply[int]) { bind(f, name, set.Int(name, 0, usage), change) }
	limit := func(name, usage string, field func(*options) *time.Duration) {
		var value time.Duration
		set.Var((*timeoutValue)(&value), name, usage)
		bind(f, name, &value, to(field))
	}

	promptUsage := "the `TEXT` that the agent gets, byte for byte"
	if f.job { // At a terminal, stdin is the keyboard.
		promptUsage += "; - reads it from stdin"
	}
	text("prompt", promptUsage, a.setPrompt)
	text("prompt-file", "a prompt `FILE` with {{KEY}} placeholders and shell expressions", to(func(o *options) *string { return &o.PromptFile }))
	list("arg", "`KEY=VALUE` for a placeholder", func(o *options, pairs []string) error { return addPairs(&o.Args, "arg", pairs) })

	set.StringVar(&f.agent, "agent", "", "the agent's `NAME`, such as codex (default claude-code)")
	set.StringVar(&f.model, "model", "", "the `MODEL` that the agent uses")
	set.StringArrayVar(&f.agentOpts, "agent-opt", nil, "`KEY=VALUE`, an option of the agent; may be repeated")
	set.StringVar(&f.sandbox, "sandbox", "", "the sandbox's `NAME`, such as podman (default native, or docker with a .sandcastle/Dockerfile)")
	set.StringArrayVar(&f.sandboxOpts, "sandbox-opt", nil, "`KEY=VALUE`, an option of the sandbox; may be repeated")
	text("network-mode", "`MODE`: open, public, allow or none (default allow if there are allowed hosts, else the sandbox's own)", to(func(o *options) *string { return (*string)(&o.NetworkMode) }))
	list("allow-host", allowHostUsage, func(o *options, hosts []string) error {
		o.AllowHosts = slices.Concat(o.AllowHosts, hosts)
		return nil
	})
	bind(f, "key-broker", set.Bool("key-broker", true, "keep API keys on the host; =false gives the sandbox the real ones"), func(o *options, on bool) error { o.KeyBroker = &on; return nil })
	list("env", "`KEY=VALUE` for the sandbox, or KEY to pass yours on", addEnv)
	list("secret", "`KEY=COMMAND` for the sandbox, with the value that the command prints here", func(o *options, pairs []string) error { return addPairs(&o.Secrets, "secret", pairs) })
	set.StringVar(&f.profile, "profile", "", "the config's `PROFILE` to use")

	text("strategy", "`STRATEGY`: head, merge-to-head or branch (default head, or merge-to-head with a check or an isolated sandbox)", to(func(o *options) *string { return (*string)(&o.Strategy) }))
	text("branch", "leave the commits on `BRANCH`", to(func(o *options) *string { return &o.Branch }))
	text("base-branch", "make a new branch from `BRANCH` (default the target)", to(func(o *options) *string { return &o.BaseBranch }))
	text("into", "the target `BRANCH`, to merge into (default the one that you are on)", to(func(o *options) *string { return &o.Into }))
	list("copy", "copy `PATH`, such as node_modules, into the worktree", to(func(o *options) *[]string { return &o.Copy }))

	text("check", "merge only if `COMMAND` passes on the result, in a fresh sandbox", to(func(o *options) *string { return &o.Check }))
	bind(f, "no-check", set.Bool("no-check", false, "leave out the config's check"), func(o *options, off bool) error {
		if off {
			o.Check = ""
		}
		return nil
	})
	command.MarkFlagsMutuallyExclusive("check", "no-check")
	number("check-retries", "give a failed check back to the agent up to `N` times", to(func(o *options) *int { return &o.CheckRetries }))
	bind(f, "resolve", set.Bool("resolve", false, "give a conflict to the agent"), to(func(o *options) *bool { return &o.Resolve }))

	number("max-iterations", "run the agent up to `N` times (default 1)", setMaxIterations)
	list("completion-signal", "`TEXT` that ends the iterations (default "+core.DefaultCompletionSignal+")", to(func(o *options) *[]string { return &o.CompletionSignal }))
	number("retries", "retry `N` times after a rate limit or a transient failure (default 3)", func(o *options, n int) error { o.Retries = &n; return nil })
	text("output-tag", "return the agent's last <`TAG`> as its output", to(func(o *options) *string { return &o.OutputTag }))
	text("output-schema", "a `FILE` with the JSON Schema of the output", to(func(o *options) *string { return &o.OutputSchema }))
	number("output-retries", "ask up to `N` times more for a wrong output", to(func(o *options) *int { return &o.OutputRetries }))

	f.registerLimits(set)

	text("resume-session", "continue the agent's session `ID`", to(func(o *options) *string { return &o.ResumeSession }))
	bind(f, "fork-session", set.Bool("fork-session", false, "continue that session under a new id"), to(func(o *options) *bool { return &o.ForkSession }))

	limit("idle-timeout", "stop an agent that prints nothing for this long (default 10m)", func(o *options) *time.Duration { return &o.IdleTimeout })
	limit("completion-timeout", "time to exit after the signal (default 60s)", func(o *options) *time.Duration { return &o.CompletionTimeout })
	limit("hook-timeout", "time for each hook that sets none (default 60s)", func(o *options) *time.Duration { return &o.HookTimeout })
	limit("expression-timeout", "time for each shell expression (default 30s)", func(o *options) *time.Duration { return &o.ExpressionTimeout })
	limit("check-timeout", "time for the check (default 30m)", func(o *options) *time.Duration { return &o.CheckTimeout })
	limit("git-timeout", "time without progress in git set-up (default 10s)", func(o *options) *time.Duration { return &o.GitTimeout })
	limit("copy-timeout", "time without progress in copying (default 60s)", func(o *options) *time.Duration { return &o.CopyTimeout })
	limit("collect-timeout", "time without progress in collecting commits (default 30s)", func(o *options) *time.Duration { return &o.CollectTimeout })
	limit("merge-timeout", "time without progress in merging (default 30s)", func(o *options) *time.Duration { return &o.MergeTimeout })

	text("name", "a `NAME` to show for the run", to(func(o *options) *string { return &o.Name }))
	bind(f, "trust", set.Bool("trust", false, "let the repository's config have power over the host, without asking"), to(func(o *options) *bool { return &o.Trust }))
	a.completeRunFlags(command)

	// These are still taken, so that one command line can serve all these commands.
	for name, shown := range map[string]bool{
		"prompt": f.prompt, "prompt-file": f.prompt, "arg": f.prompt, "expression-timeout": f.prompt, "fork-session": f.prompt,
		"max-iterations": f.job, "completion-signal": f.job, "completion-timeout": f.job,
		"output-tag": f.job, "output-schema": f.job, "output-retries": f.job,
		"check-retries": f.job || f.merge, "resolve": f.job || f.merge, "retries": f.job || f.merge, "idle-timeout": f.job || f.merge,
		"strategy": !f.merge, "branch": !f.merge, "base-branch": !f.merge, "resume-session": !f.merge,
	} {
		set.Lookup(name).Hidden = !shown
	}
}

// options lays the flags that were given over the config.
func (f *runFlags) options(a *app, set *pflag.FlagSet) (core.RunOptions, error) {
	config, err := core.LoadConfig(a.dir)
	if err != nil {
		return core.RunOptions{}, err
	}
	o, err := config.Options(f.profile)
	if err != nil {
		return o, err
	}
	o.Trust = trustedByEnv()
	if !f.job { // The config's job is for `run`.
		o.Prompt, o.PromptFile, o.MaxIterations, o.OutputTag, o.OutputSchema = "", "", 0, "", ""
		if !set.Changed("prompt-file") {
			o.Args = nil
		}
	}
	if !f.job && !f.merge {
		// At a terminal the config's check guards a merge, but does not call for one.
		if o.CheckRetries, o.Resolve = 0, false; cmp.Or(set.Lookup("strategy").Value.String(), string(o.Strategy)) != string(core.StrategyMergeToHead) {
			o.Check = ""
		}
	}
	// A flag also sets aside what the config has that cannot go with it.
	if set.Changed("prompt") {
		o.PromptFile, o.Args = "", nil
	}
	if set.Changed("prompt-file") {
		o.Prompt = ""
	}
	if set.Changed("branch") {
		o.Strategy = ""
	}
	if strategy := set.Lookup("strategy"); strategy.Changed && strategy.Value.String() != string(core.StrategyBranch) {
		o.Branch, o.BaseBranch = "", ""
	}
	err = f.lay(&o, set)
	return o, err
}

// lay changes options as the flags that were given say.
func (f *runFlags) lay(o *core.RunOptions, set *pflag.FlagSet) (err error) {
	set.Visit(func(flag *pflag.Flag) {
		if flag.Value.Type() == "string" && flag.Value.String() == "" && flag.Name != "name" {
			err = cmp.Or(err, fmt.Errorf("--%s is empty", flag.Name))
		}
		if f.merge && flag.Hidden {
			err = cmp.Or(err, fmt.Errorf("--%s does not apply to a merge", flag.Name))
		}
		if override := f.overrides[flag.Name]; override != nil && err == nil {
			err = override(o)
		}
	})
	if err = cmp.Or(err, f.chooseProviders(o)); err != nil {
		return refuse(err)
	}
	return nil
}

func (f *runFlags) chooseProviders(o *core.RunOptions) error {
	agent, sandbox := map[string]string{}, map[string]string{}
	if err := cmp.Or(addPairs(&agent, "agent-opt", f.agentOpts), addPairs(&sandbox, "sandbox-opt", f.sandboxOpts)); err != nil {
		return err
	}
	if f.model != "" {
		agent["model"] = f.model
	}
	return cmp.Or(o.OverrideAgent(core.NamedAgent(f.agent, agent)), o.OverrideSandbox(core.NamedSandbox(f.sandbox, sandbox)))
}

func (a *app) setPrompt(o *core.RunOptions, prompt string) error {
	if o.Prompt = prompt; prompt != "-" {
		return nil
	}
	data, err := io.ReadAll(io.LimitReader(a.streams.In, core.MaxPromptBytes+1))
	if o.Prompt = string(data); err == nil && len(data) == 0 {
		return errors.New("the prompt on stdin is empty")
	}
	return err
}

func setMaxIterations(o *core.RunOptions, n int) error {
	if o.MaxIterations = n; n < 1 {
		return errors.New("--max-iterations must be at least 1")
	}
	return nil
}

// addPairs quotes no value in its error, since one may be a secret.
func addPairs(to *map[string]string, flag string, pairs []string) error {
	for _, pair := range pairs {
		key, value, ok := strings.Cut(pair, "=")
		if !ok || key == "" {
			return fmt.Errorf("--%s takes KEY=VALUE", flag)
		}
		if *to == nil {
			*to = map[string]string{}
		}
		(*to)[key] = value
	}
	return nil
}

func addEnv(o *core.RunOptions, pairs []string) error {
	for i, name := range pairs {
		if value, set := os.LookupEnv(name); set {
			pairs[i] = name + "=" + value
		} else if !strings.Contains(name, "=") {
			return errors.New("--env takes KEY=VALUE, or the name of a variable that is set")
		}
	}
	return addPairs(&o.Env, "env", pairs)
}

// timeoutValue is a duration that must have a unit and be above zero.
type timeoutValue time.Duration

func (t *timeoutValue) Type() string { return "TIME" }

// String is empty until it is set, so that the help shows no default.
func (t *timeoutValue) String() string {
	if *t == 0 {
		return ""
	}
	return time.Duration(*t).String()
}

func (t *timeoutValue) Set(text string) error {
	duration, err := time.ParseDuration(text)
	if err != nil || duration <= 0 {
		return errors.New("give a time above zero with its unit, such as 90s or 2m")
	}
	*t = timeoutValue(duration)
	return nil
}
