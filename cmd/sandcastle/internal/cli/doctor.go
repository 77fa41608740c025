package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/view"
	"github.com/sandcastle-go/sandcastle/core"
)

func (a *app) doctorCommand() *cobra.Command {
	var verbose bool
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Check git, the plugins, sandboxes, agents and keys, and say how to mend them",
		Long: `Check git, the plugins, sandboxes, agents and keys, and say how to mend them.

The exit code is 1 if something stands in the way of a run here. A provider that
such a run would not use is only named, unless you give -v or --json.`,
		RunE: func(command *cobra.Command, _ []string) error {
			a.recoverDead(command.Context())
			findings, err := core.Diagnose(command.Context(), core.DiagnoseOptions{Dir: a.dir, Profile: textOf(command.Flags(), "profile")})
			if err != nil {
				return err
			}
			healthy := !slices.ContainsFunc(findings, func(f core.Finding) bool { return f.Health == core.HealthProblem })
			type diagnosis struct {
				Healthy  bool           `json:"healthy"`
				Findings []core.Finding `json:"findings"`
			}
			if !answer(a, diagnosis{healthy, findings}) {
				view.Findings(a.streams.Out, findings, verbose)
			}
			if !healthy {
				return exitError(exitFailed)
			}
			return nil
		},
	}
	command.Flags().BoolVarP(&verbose, "verbose", "v", false, "add each plugin, and what the other providers have and lack")
	takeFlags(command.Flags(), "profile", "json")
	return command
}
