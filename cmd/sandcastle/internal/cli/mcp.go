package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/clientrules"
	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/mcpserver"
	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/view"
	"github.com/sandcastle-go/sandcastle/core"
)

func (a *app) mcpCommand() *cobra.Command {
	var options mcpserver.Options
	command := &cobra.Command{
		Use:   "mcp",
		Short: "Give your own agent sandboxes and runs, as an MCP server on stdio",
		Long: `Give your own agent sandboxes and runs, as an MCP server on stdio.

The agent chooses among the profiles that the config has now. When it leaves, its sandbox
is removed and the work kept on a branch. The runs that it has started go on to their end.`,
		Example: `  claude mcp add sandcastle -- sandcastle mcp
  codex mcp add sandcastle -- sandcastle mcp`,
		RunE: func(command *cobra.Command, _ []string) error {
			if options.Jobs < 1 || options.Jobs > maxServerJobs {
				return refuse(fmt.Errorf("--jobs must be from 1 to %d", maxServerJobs))
			}
			if front := takeFront(); front != nil {
				return a.serveMCP(command.Context(), options, front)
			}
			if a.streams.CanAsk() {
				a.note("This speaks MCP, and is for an agent to start: see `sandcastle mcp --help`. Ctrl-D ends it.")
			}
			return standInFront()
		},
	}
	set := command.Flags()
	set.IntVarP(&options.Jobs, "jobs", "j", 8, "let the agent have up to `N` runs at once")
	takeFlags(set, "trust").reword(serverTrust)
	return command
}

func (a *app) serveMCP(ctx context.Context, o mcpserver.Options, front *front) (err error) {
	o.Notify = a.note
	ctx, stop := untilSignal(ctx)
	defer stop()
	if o.Config, err = core.LoadConfig(a.dir); err != nil {
		return err
	}
	// A client may start it in every folder, and would show only that it has failed.
	if o.Records, err = core.OpenRecords(ctx, a.dir); exitCode(err) == exitRefused {
		o.Unusable = err
		a.note("No tool will work: " + err.Error())
		return mcpserver.New(ctx, o).Serve(front.whileThere(ctx), front.in, front.out)
	} else if err != nil {
		return err
	}
	defer o.Records.Close()
	a.recoverDead(ctx)
	if a.trusted {
		if o.Trust, err = clientrules.TrustAsItIs(ctx, o.Config); err != nil {
			return err
		}
	}

	session := mcpserver.New(ctx, o)
	defer session.Wait()
	err = session.Serve(front.whileThere(ctx), front.in, front.out)
	running := session.Running()
	if len(running) == 0 || ctx.Err() != nil {
		return err
	}
	if err != nil {
		view.Error(a.streams.Err, err)
	}
	a.note("Going on in the background: " + strings.Join(running, ", ") + ". See `sandcastle ps`.")
	return front.dismiss(exitCode(err))
}
