package cli

import (
	"context"
	"errors"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/sandcastle-go/sandcastle/core"
	"github.com/sandcastle-go/sandcastle/internal/tail"
	"github.com/sandcastle-go/sandcastle/plugins/sdk"
)

// maxJSONOutput is how much of the end of each stream --json gives.
const maxJSONOutput = 16 << 20

func (a *app) sandboxExec() *cobra.Command {
	var cmd sdk.Command
	c := a.sandboxVerb(&cobra.Command{
		Use:   "exec SANDBOX [--] COMMAND [ARG]...",
		Short: "Run a command in a sandbox",
		Long: `Run a command in a sandbox.

It gets your stdin, and your terminal if stdin and stdout are one. Ctrl-C goes to the
command. The exit code is the command's, unless Sandcastle has one of its own to give.
Files last from one exec to the next, and processes do not.`,
		Example: `  sandcastle sandbox exec lab bash
  sandcastle sandbox exec lab --env TOKEN -- sh -c 'make test'`,
		// Flags may stand on either side of the sandbox, and end where the command begins.
		Args: func(command *cobra.Command, args []string) error {
			if err := command.Flags().Parse(args[min(1, len(args)):]); err != nil {
				return explainFlag(command, err)
			}
			if cmd.Argv = command.Flags().Args(); len(args) < 2 || len(cmd.Argv) == 0 {
				return errors.New("name a sandbox, and a command to run in it")
			}
			return nil
		},
	}, func(ctx context.Context, c *sandboxCall, args []string) error {
		return c.with(ctx, args[0], func(box *core.DetachedSandbox) error { return c.exec(ctx, box, cmd) })
	}, "env")
	c.command.Flags().StringVar(&cmd.Dir, "workdir", "", "run it in `DIR` (default the workspace)")
	c.command.Flags().BoolVar(&cmd.Root, "sudo", false, "run it as root, where the sandbox has one")
	c.command.Flags().SetInterspersed(false)
	c.takeLifetime()
	return c.command
}

func (c *sandboxCall) exec(ctx context.Context, box *core.DetachedSandbox, cmd sdk.Command) error {
	ctx, signals, stop := forwardSignals(ctx)
	defer stop()
	cmd.Signals, cmd.Stdin, cmd.Stdout, cmd.Stderr = signals, c.streams.In, c.streams.Out, c.streams.Err
	var exit sdk.Exit
	var err error
	switch {
	case c.asJSON:
		exit, err = c.execForJSON(ctx, box, cmd)
	case c.streams.CanAsk() && c.streams.Out.Live:
		exit, err = box.Interactive(ctx, cmd, nil)
	default:
		exit, err = box.Exec(ctx, cmd)
	}
	switch {
	case errors.Is(err, syscall.EPIPE): // Its reader, such as head, has had enough.
		return exitError(signalError(syscall.SIGPIPE).exitCode())
	case err == nil && exit.Code != 0:
		return exitError(exit.Code)
	}
	return err
}

func (c *sandboxCall) execForJSON(ctx context.Context, box *core.DetachedSandbox, cmd sdk.Command) (sdk.Exit, error) {
	stdout, stderr := tail.New(maxJSONOutput), tail.New(maxJSONOutput)
	cmd.Stdout, cmd.Stderr = stdout, stderr
	exit, err := box.Exec(ctx, cmd)
	result := struct {
		ExitCode  *int   `json:"exitCode,omitempty"`
		Stdout    string `json:"stdout"`
		Stderr    string `json:"stderr"`
		StdoutCut bool   `json:"stdoutCut,omitempty"`
		StderrCut bool   `json:"stderrCut,omitempty"`
		failure
	}{failure: failureOf(err)}
	if err == nil {
		result.ExitCode = &exit.Code
	}
	result.Stdout, result.StdoutCut = stdout.Text()
	result.Stderr, result.StderrCut = stderr.Text()
	answer(c.app, result)
	return exit, err
}
