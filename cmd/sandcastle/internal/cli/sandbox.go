package cli

import (
	"context"

	"github.com/spf13/cobra"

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
	}
	command.AddCommand(a.sandboxCreate(), a.sandboxExec(), a.sandboxCopy(), a.sandboxList(), a.sandboxRemove(), a.sandboxPort(), a.sandboxCheckpoint())
	return command
}

// sandboxCall is one of the sandbox commands, with the flags that they share.
type sandboxCall struct {
	*app
	command *cobra.Command
	flags   runFlags
	options core.AcquireOptions
}

// sandboxVerb gives a command its flags, of which those in more are a run's too.
func (a *app) sandboxVerb(command *cobra.Command, do func(context.Context, *sandboxCall, []string) error, more ...string) *sandboxCall {
	c := &sandboxCall{app: a, command: command, flags: takeFlags(command.Flags(), append(more, "sandbox", "sandbox-opt", "profile", "trust", "json")...)}
	command.Flags().StringVar(&c.options.Scope, "scope", "", "the `SCOPE`, any text, that references are bound to")
	command.RunE = func(command *cobra.Command, args []string) error {
		a.recoverDead(command.Context())
		if err := c.readFlags(); err != nil {
			return err
		}
		return do(command.Context(), c, args)
	}
	return c
}

func (c *sandboxCall) takeLifetime() {
	c.flags.set.Var(lengthValue{length: &c.options.Lifetime}, "lifetime", "how long it lasts with nobody connected, where the provider has lifetimes")
}

// readFlags leaves the config to core, which knows whose applies.
func (c *sandboxCall) readFlags() error {
	var given core.RunOptions
	err := c.flags.lay(&given)
	o := &c.options
	o.Dir, o.Profile, o.Trust, o.OnNotice = c.dir, c.flags.profile(), c.trusted, c.note
	o.Sandbox, o.NetworkMode, o.AllowHosts, o.Env = given.Sandbox, given.NetworkMode, given.AllowHosts, given.Env
	return err
}

// listOptions take in a provider's unrecorded sandboxes if the flags choose one.
func (c *sandboxCall) listOptions() core.SandboxQuery {
	o := c.options
	chosen := o.Profile != "" || o.Sandbox.Name != "" || len(o.Sandbox.Options) > 0
	return core.SandboxQuery{Scope: o.Scope, Unrecorded: chosen, Dir: o.Dir, Profile: o.Profile, Sandbox: o.Sandbox, Trust: o.Trust}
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
		c.warn(closeErr.Error())
	}
	return err
}
