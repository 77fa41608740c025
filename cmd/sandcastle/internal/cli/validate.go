package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/pipeline"
	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/view"
)

type validation struct {
	Findings pipeline.Findings `json:"findings"`
	Warnings pipeline.Findings `json:"warnings"`
	Error    string            `json:"error,omitempty"`
}

func (a *app) validateCommand() *cobra.Command {
	var flags pipelineFlags
	command := &cobra.Command{
		Use:   "validate [FILE]",
		Short: "Find what is wrong with the config and a pipeline, without starting an agent",
		Long: `Find what is wrong with the config and a pipeline, without starting an agent.

It checks the config under each profile, and every call in the script, by default
.sandcastle/main.star, as far as its text tells. With no script, the config is checked
as for ` + "`sandcastle run`" + `.

Exit codes: 0 nothing is wrong, 2 something is. Warnings do not count.`,
		RunE: func(command *cobra.Command, args []string) error {
			found, err := a.validate(command.Context(), flags, args)
			var result validation
			if result.Findings, result.Warnings = found.Split(); err != nil {
				result.Error = err.Error()
			}
			if flags.asJSON {
				printJSON(a, result)
			} else if err == nil {
				view.Validation(a.streams.Out, found)
			}
			if err == nil && len(result.Findings) > 0 {
				return exitError(exitRefused)
			}
			return err
		},
	}
	flags.register(command)
	return command
}

func (a *app) validate(ctx context.Context, flags pipelineFlags, args []string) (pipeline.Findings, error) {
	options, err := flags.options()
	if err != nil {
		return nil, err
	}
	ctx, stop := watchSignals(ctx, func() {}, func(error) {})
	defer stop()
	found := pipeline.Validate(ctx, a.dir, a.scriptPath(args), options)
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	return found, nil
}
