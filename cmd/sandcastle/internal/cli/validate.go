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

func unvalidated(err error) validation {
	return validation{Findings: pipeline.Findings{}, Warnings: pipeline.Findings{}, Error: err.Error()}
}

func (a *app) validateCommand() *cobra.Command {
	var flags runFlags
	command := &cobra.Command{
		Use:   "validate [FILE]",
		Short: "Find what is wrong with the config and a pipeline, without starting an agent",
		Long: `Find what is wrong with the config and a pipeline, without starting an agent.

It checks the config under each profile, and every call in the script, by default
.sandcastle/main.star, as far as its text tells. With no script, the config is checked
as for ` + "`sandcastle run`" + `.

Exit codes: 0 nothing is wrong, 2 something is. Warnings do not count.`,
		RunE: func(command *cobra.Command, args []string) error {
			a.recoverDead(command.Context())
			found, err := a.validate(command.Context(), flags, args)
			if err != nil {
				return err
			}
			problems, warnings := found.Split()
			if !answer(a, validation{Findings: problems, Warnings: warnings}) {
				view.Validation(a.streams.Out, found)
			}
			if len(problems) > 0 {
				return exitError(exitRefused)
			}
			return nil
		},
	}
	flags = takeScriptFlags(command)
	return command
}

func (a *app) validate(ctx context.Context, flags runFlags, args []string) (pipeline.Findings, error) {
	options, err := a.scriptOptions(flags)
	if err != nil {
		return nil, err
	}
	ctx, stop := untilSignal(ctx)
	defer stop()
	found := pipeline.Validate(ctx, a.dir, a.scriptPath(args), options)
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	return found, nil
}
