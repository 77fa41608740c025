package cli

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/pluginnew"
	"github.com/sandcastle-go/sandcastle/internal/pluginhost"
	"github.com/sandcastle-go/sandcastle/internal/printable"
)

func (a *app) pluginNew() *cobra.Command {
	var request pluginnew.Request
	command := pluginVerb(a, &cobra.Command{
		Use:   "new sandbox|agent NAME",
		Short: "Write a Go module with a working plugin to start from",
		Long: `Write a Go module with a working plugin to start from.

It goes in the new folder sandcastle-plugin-NAME. Its go.mod requires this release
of Sandcastle or, in a build that is no release, leads to a checkout.`,
		ValidArgs: []string{string(pluginhost.Sandbox), string(pluginhost.Agent)},
	}, func(_ context.Context, args []string) (*pluginnew.Module, error) {
		request.Kind, request.Name, request.Dir = pluginhost.Kind(args[0]), args[1], a.dir
		if request.SDK != "" {
			request.SDK = a.fromDir(request.SDK)
		}
		module, err := pluginnew.Write(request)
		if err != nil {
			return nil, err
		}
		return &module, nil
	}, func(module *pluginnew.Module) {
		if module.SDK != "" {
			a.note("its go.mod takes the SDK from " + module.SDK + ": require a release in place of that before you publish it")
		}
		fmt.Fprintf(a.streams.Out, `Wrote %s. Next:
  cd %s
  go mod tidy
  go build -o %[2]s .
  sandcastle plugin test ./%[2]s
  sandcastle plugin install ./%[2]s
`, printable.String(module.Dir), filepath.Base(module.Dir))
	})
	command.Flags().StringVar(&request.Module, "module", "", "the module's `PATH` (default example.com/sandcastle-plugin-NAME)")
	command.Flags().StringVar(&request.SDK, "sdk", "", "build with the checkout of Sandcastle in `DIR`, not with a release")
	_ = command.MarkFlagDirname("sdk") // The flag exists.
	return command
}
