package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/view"
	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/internal/printable"
)

func (a *app) sandboxCreate() *cobra.Command {
	c := a.sandboxVerb(&cobra.Command{
		Use:   "create",
		Short: "Make a sandbox with an empty workspace, and print its id",
		Long: `Make a sandbox with an empty workspace, and print its id.

It lasts until it is removed or its lifetime ends. --json also gives its reference.
No variable is stored with it: give --env to exec.`,
	}, func(ctx context.Context, c *sandboxCall, _ []string) error {
		return c.attempt(ctx, func(ctx context.Context) error {
			box, err := core.Acquire(ctx, c.options)
			if err != nil {
				return err
			}
			type created struct {
				ID        string `json:"id"`
				Name      string `json:"name,omitempty"`
				Provider  string `json:"provider"`
				Reference string `json:"reference"`
				Workspace string `json:"workspace"`
			}
			if !answer(c.app, created{box.ID(), c.options.Name, box.Provider(), box.Reference(), box.Workspace()}) {
				fmt.Fprintln(c.streams.Out, box.ID())
			}
			return box.Close(ctx)
		})
	}, "network-mode", "allow-host")
	c.command.Flags().StringVar(&c.options.Name, "name", "", "a `NAME` to use in place of the id")
	c.takeLifetime()
	return c.command
}

func (a *app) sandboxList() *cobra.Command {
	var all bool
	c := a.sandboxVerb(&cobra.Command{
		Use:     "ls",
		Aliases: []string{"list"},
		Short:   "List the sandboxes, and their state",
		Long: `List the sandboxes, and their state.

With --all, --sandbox or --profile it adds the others that the provider has: those
of runs and of other people, and strays. Remove one by its whole id, with the same flag.`,
	}, func(ctx context.Context, c *sandboxCall, _ []string) error {
		options := c.listOptions()
		options.Unrecorded = options.Unrecorded || all
		entries := []core.SandboxEntry{}
		err := c.attempt(ctx, func(ctx context.Context) error {
			found, err := core.ListSandboxes(ctx, options)
			entries = append(entries[:0], found...)
			return err
		})
		type list struct {
			Sandboxes []core.SandboxEntry `json:"sandboxes"`
			failure
		}
		if !answer(c.app, list{entries, failureOf(err)}) && (err == nil || len(entries) > 0) {
			view.Sandboxes(c.streams.Out, entries, time.Now())
		}
		return err
	})
	c.command.Flags().BoolVarP(&all, "all", "a", false, "add the others that the config's provider has")
	return c.command
}

func (a *app) sandboxRemove() *cobra.Command {
	return a.sandboxVerb(&cobra.Command{
		Use:     "rm SANDBOX...",
		Aliases: []string{"remove"},
		Short:   "Remove sandboxes, with all their files",
	}, func(ctx context.Context, c *sandboxCall, names []string) error {
		return c.removeEach(names, func(name string) error {
			return c.attempt(ctx, func(ctx context.Context) error {
				query := c.listOptions()
				entry, err := core.FindSandbox(ctx, name, query)
				if err != nil {
					return err
				}
				query.Scope = entry.Scope
				return core.RemoveSandbox(ctx, entry.Reference, query)
			})
		})
	}).command
}

func (a *app) sandboxPort() *cobra.Command {
	return a.sandboxVerb(&cobra.Command{
		Use:   "port SANDBOX PORT",
		Short: "Print the address of a sandbox's port, and any headers that it needs",
	}, func(ctx context.Context, c *sandboxCall, args []string) error {
		port, err := strconv.ParseUint(args[1], 10, 16)
		if err != nil || port == 0 {
			return refuse(fmt.Errorf("%.40q is no port: give one from 1 to 65535", args[1]))
		}
		return c.with(ctx, args[0], func(box *core.DetachedSandbox) error {
			endpoint, err := box.ExposePort(ctx, uint16(port))
			type address struct {
				URL     string            `json:"url"`
				Headers map[string]string `json:"headers,omitempty"`
			}
			if err != nil || answer(c.app, address(endpoint)) {
				return err
			}
			fmt.Fprintln(c.streams.Out, printable.String(endpoint.URL))
			for _, name := range slices.Sorted(maps.Keys(endpoint.Headers)) {
				fmt.Fprintln(c.streams.Out, printable.String(name+": "+endpoint.Headers[name]))
			}
			return nil
		})
	}).command
}
