package cli

import (
	"github.com/spf13/cobra"

	"github.com/sandcastle-go/sandcastle/cmd/sandcastle/internal/pipeline"
)

// failingAs has commands answer a bad command line, under --json, in the shape of their other failures.
func failingAs[T any](a *app, shape func(error) T, commands ...*cobra.Command) []*cobra.Command {
	for _, command := range commands {
		a.failures[command] = func(err error) { printJSON(a, shape(err)) }
	}
	return commands
}

func (a *app) printFailure(command *cobra.Command, err error) {
	if shaped := a.failures[command]; shaped != nil {
		shaped(err)
	} else {
		printJSON(a, failureOf(err))
	}
}

func unlisted(err error) taskList { return newTaskList(nil, err) }

func unstartedPipeline(err error) pipelineResult { return newPipelineResult(&pipeline.Ledger{}, err) }

func unvalidated(err error) validation {
	return validation{Findings: pipeline.Findings{}, Warnings: pipeline.Findings{}, Error: err.Error()}
}
