package cli

import (
	"context"
	"errors"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/view"
	"github.com/sandcastle-go/sandcastle/core"
)

func (a *app) sandboxCopy() *cobra.Command {
	command := a.sandboxVerb(&cobra.Command{
		Use:   "cp FROM TO",
		Short: "Copy a file or folder into a sandbox, or out of it",
		Long: `Copy a file or folder into a sandbox, or out of it.

One side is SANDBOX:PATH, where a relative path starts from the workspace. As with
cp -R, it goes into a folder that exists, and FOLDER/. stands for the content.
A sandbox cannot write outside the place that you copy to.`,
		Example: `  sandcastle sandbox cp ./project/. lab:
  sandcastle sandbox cp lab:out/report.pdf .`,
	}, func(ctx context.Context, c *sandboxCall, args []string) error {
		fromBox, from := c.splitPlace(args[0])
		toBox, to := c.splitPlace(args[1])
		if (fromBox == "") == (toBox == "") || args[0] == "" || args[1] == "" {
			return refuse(errors.New("give SANDBOX:PATH on one side and a path of yours on the other; write ./ before one of yours that has a colon"))
		}
		return c.with(ctx, fromBox+toBox, func(box *core.DetachedSandbox) error {
			transfer := box.CopyOut
			if toBox != "" {
				transfer = box.CopyIn
			}
			return c.attempt(ctx, func(ctx context.Context) error {
				copied, err := transfer(ctx, from, to)
				if err == nil && !answer(c.app, copied) {
					view.Copied(c.streams.Err, copied)
				}
				return err
			})
		})
	}).command
	command.ValidArgsFunction = completeFiles
	return command
}

// splitPlace reads SANDBOX:PATH, or a path on the host, whose sandbox is empty.
func (a *app) splitPlace(arg string) (sandbox, path string) {
	if sandbox, path, found := strings.Cut(arg, ":"); found && sandbox != "" && !strings.Contains(sandbox, "/") {
		return sandbox, path
	}
	if a.dir == "." || filepath.IsAbs(arg) {
		return "", arg
	}
	return "", a.dir + "/" + arg // Join would drop a last "." or "/".
}
