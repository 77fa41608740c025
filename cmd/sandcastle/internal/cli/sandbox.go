package cli

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/view"
	"github.com/sandcastle-go/sandcastle/core"
)

func (a *app) sandboxCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "sandbox",
		Short: "Make and use sandboxes that outlast a command",
		Long: `Make and use sandboxes that outlast a command.

They need no repository. SANDBOX is an id, the start of one, a name or a reference.`,
		Example: `  sandcastle sandbox create --name lab
  sandcastle sandbox cp ./data lab:
  sandcastle sandbox exec lab -- wc -l data/rows.csv
  sandcastle sandbox rm lab`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(a.sandboxCreate(), a.sandboxExec(), a.sandboxCopy(), a.sandboxList(), a.sandboxRemove(), a.sandboxPort(), a.sandboxCheckpoint())
	return command
}

// sandboxCall is one of the sandbox commands, with the flags that they share.
type sandboxCall struct {
	*app
	command *cobra.Command
	shared  runFlags
	options core.AcquireOptions
	asJSON  bool
	// answered is set once stdout has its JSON object.
	answered bool
}

// sandboxVerb gives a command its flags, of which those in more are a run's too.
func (a *app) sandboxVerb(command *cobra.Command, do func(context.Context, *sandboxCall, []string) error, more ...string) *sandboxCall {
	c := &sandboxCall{app: a, command: command}
	run, set := &cobra.Command{}, command.Flags()
	c.shared.register(a, run)
	set.SortFlags = false
	for _, name := range append([]string{"sandbox", "sandbox-opt", "profile", "trust"}, more...) {
		set.AddFlag(run.Flags().Lookup(name))
	}
	set.StringVar(&c.options.Scope, "scope", "", "the `SCOPE`, any text, that references are bound to")
	set.BoolVar(&c.asJSON, "json", false, "print the result as one JSON object")
	if command.ValidArgsFunction == nil {
		command.ValidArgsFunction = cobra.NoFileCompletions
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		a.recoverDead(command.Context())
		err := c.readFlags()
		if err == nil {
			err = do(command.Context(), c, args)
		}
		if err != nil && c.asJSON && !c.answered {
			answer(c, failureOf(err))
		}
		return err
	}
	return c
}

func (c *sandboxCall) takeLifetime() {
	c.command.Flags().Var((*timeoutValue)(&c.options.Lifetime), "lifetime", "how long it lasts with nobody connected, where the provider has lifetimes")
}

// readFlags leaves the config to core, which knows whose applies.
func (c *sandboxCall) readFlags() error {
	given := core.RunOptions{Trust: trustedByEnv()}
	if err := c.shared.lay(&given, c.command.Flags()); err != nil {
		return err
	}
	o := &c.options
	o.Dir, o.Profile, o.Sandbox, o.NetworkMode, o.Env, o.Trust = c.dir, c.shared.profile, given.Sandbox, given.NetworkMode, given.Env, given.Trust
	o.AllowHosts = given.AllowHosts
	o.OnNotice = func(text string) { view.Notice(c.streams.Err, text) }
	return nil
}

// listOptions take in a provider's unrecorded sandboxes if the flags choose one.
func (c *sandboxCall) listOptions() core.SandboxQuery {
	o := c.options
	chosen := o.Profile != "" || o.Sandbox.Name != "" || len(o.Sandbox.Options) > 0
	return core.SandboxQuery{Scope: o.Scope, Unrecorded: chosen, Dir: o.Dir, Profile: o.Profile, Sandbox: o.Sandbox, Trust: o.Trust}
}

// attempt calls do until a signal comes, and again if the user then trusts the config.
func (c *sandboxCall) attempt(ctx context.Context, do func(context.Context) error) error {
	watched, stop := watchSignals(ctx, func() {}, func(error) {})
	err := do(watched)
	stop()
	untrusted, ok := errors.AsType[*core.UntrustedError](err)
	if !ok || !c.streams.CanAsk() {
		return err
	}
	// It may be the config of the folder that the sandbox was made in.
	there := *c.app
	there.dir = filepath.Dir(untrusted.Folder)
	if err := there.askTrust(ctx, untrusted.Powers); err != nil {
		return err
	}
	return c.attempt(ctx, do)
}

// naming returns the options for the sandbox that the user has named.
func (c *sandboxCall) naming(ctx context.Context, name string) (core.AcquireOptions, error) {
	entry, err := core.FindSandbox(ctx, name, c.listOptions())
	options := c.options
	options.Reference, options.Scope = entry.Reference, entry.Scope
	return options, err
}

// with calls use while connected to a sandbox.
func (c *sandboxCall) with(ctx context.Context, name string, use func(*core.DetachedSandbox) error) error {
	var box *core.DetachedSandbox
	err := c.attempt(ctx, func(ctx context.Context) error {
		options, err := c.naming(ctx, name)
		if err == nil {
			box, err = core.Acquire(ctx, options)
		}
		return err
	})
	if err != nil {
		return err
	}
	err = use(box)
	if closeErr := box.Close(ctx); closeErr != nil {
		c.printWarnings(closeErr.Error())
	}
	return err
}

// failure is what --json says of an error.
type failure struct {
	Error   string                `json:"error,omitempty"`
	Problem core.ReferenceProblem `json:"problem,omitempty"`
}

func failureOf(err error) (f failure) {
	if err != nil {
		f.Error = err.Error()
	}
	if bad, ok := errors.AsType[*core.ReferenceError](err); ok {
		f.Problem = bad.Problem
	}
	return f
}

// answer prints a value under --json, and reports whether it did.
func answer[T any](c *sandboxCall, value T) bool {
	if c.answered = c.asJSON; c.asJSON {
		printJSON(c.app, value)
	}
	return c.asJSON
}
